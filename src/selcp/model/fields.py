"""What a saved model asks of a new patient, column by column."""

from dataclasses import dataclass

from selcp.cohort.intake import Intake
from selcp.model.folder import About
from selcp.model.model import Model
from selcp.names import find


@dataclass(frozen=True)
class Field:
    """`choices` has the words for each value of a category, or of a number that only names one.

    `usual` is about the middle 90% of a number's values, and `probability_scale` is 1 or 100.
    """

    name: str
    label: str
    may_be_unknown: bool
    choices: dict[str, str]
    unit: str | None
    usual: tuple[float, float] | None
    probability_scale: float | None


def fields_of(model: Model, about: About) -> list[Field]:
    layout, intake = model.layout, about.intake
    features = [name for name in layout.features if name in layout.inputs]  # in the study's order
    fields: dict[str, Field] = {}
    variables = layout.outcome.variables
    for given in [*features, *layout.inputs, *model.other_columns]:
        name = find(given, fields) or find(given, [*layout.levels, *intake.ranges]) or given
        summary = about.summaries.get(name)
        usual = (summary.usual[0], summary.usual[1]) if summary and summary.usual else None
        choices = _choices(intake, name)
        fields[name] = Field(
            name,
            variables.label(name),
            name in intake.imputed or name not in layout.inputs,
            choices,
            variables[name].unit or (None if choices else intake.units.get(name)),
            usual if usual and usual[0] < usual[1] else intake.ranges.get(name),
            intake.certain.get(name),
        )
    return list(fields.values())


def _choices(intake: Intake, name: str) -> dict[str, str]:
    variables, values = (
        intake.layout.outcome.variables,
        intake.levels(name) or intake.values_of(name),
    )
    listed = [find(value, values) for value in variables[name].levels]  # in the study's order
    words = {value: variables.level(name, value) for value in [*filter(None, listed), *values]}
    if name in intake.layout.levels or (
        values and all(value != word for value, word in words.items())
    ):
        return words
    is_yes_or_no = intake.ranges.get(name) == (0, 1) and values in (["0", "1"], [])
    return {"0": "no", "1": "yes"} if is_yes_or_no else {}
