"""A table that is sent as a file, and the workbook that goes back."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from selcp import limits
from selcp.errors import InputError, SettingNeeded
from selcp.report.scored import batch_in_words, why_nobody
from selcp.report.workbook import write_workbook
from selcp.server.patients import Fault, Refusal, ServedModel

# The form has a control for each of these.
_CHOICES = {
    "sheet": "name the sheet, and send it again",
    "decimal": "choose the decimal mark, and send it again",
    "accept_shift": "if a unit has changed, correct the file, or else say that the units are right",
}
_OTHER_FIXES = {
    "columns": "the first row should name the columns",
    "member": "unzip it, and send the table itself",
    "encoding": "save it as an Excel workbook, or as CSV UTF-8",
}


def scored_workbook(
    served: ServedModel, body: bytes, query: Mapping[str, str]
) -> tuple[bytes, str]:
    """With a summary. The file's own name is never sent, since it may be a patient's."""
    options = {name: query[name] for name in ("sheet", "decimal") if query.get(name)}
    if options.get("decimal", ".") not in (".", ","):
        raise Refusal([Fault(("decimal",), "should be a point or a comma")], "query")
    with TemporaryDirectory() as private:  # the readers and the writer need files
        table, scored = Path(private, "the file"), Path(private, "scored.xlsx")
        table.write_bytes(body)
        try:
            accept_shift = query.get("accept_shift") == "true"
            answers = served.saved.predict_file(table, accept_shift=accept_shift, **options)
        except SettingNeeded as error:
            fix = (_CHOICES | _OTHER_FIXES).get(error.setting)
            message = f"{error.cause}; {fix}" if fix else error.cause
            if error.setting in _CHOICES:
                raise Refusal([Fault((error.setting,), message)], "query") from None
            raise InputError(message) from None
        limits.require_within(len(answers), limits.REQUEST_PATIENTS, "rows", "split the file")
        if why := why_nobody(answers):
            raise InputError(why)
        served.refuse_alone(answers)
        write_workbook(served.saved.opened, answers, scored)
        variables = served.saved.model.layout.outcome.variables
        return scored.read_bytes(), " ".join(batch_in_words(answers, scored.name, variables))
