"""What each column of a scored file means, for the people who act on it."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from selcp.files.xlsx import write_excel
from selcp.model.folder import Opened
from selcp.report.model_facts import model_facts

_COLUMNS = {
    "answer": "The answer in a sentence. The columns behind it are collapsed: press + above them.",
    "row": "The patient's place among the rows that were scored, from 1.",
    "line": "Where the patient is in that file: the sheet's row number, or the line of text.",
    "status": "ok, or why the row has no answer, or which value is in doubt.",
    "warning": "A value that may be a slip, as it is outside the range of the study.",
    "unknown": "The values that the patient lacks. The answer says if they could change it.",
    "method": "Whom the answer is calibrated on.",
    "score": "What makes an outcome look unlikely for a patient.",
    "risk": "The score by which patients are selected.",
    "selected": "Whether the rule flags the patient. Not selected does not mean safe. "
    "Empty where a doubtful value would have reassured.",
    "side": "The patient's side of the rule, or their tier.",
    "set": "The outcomes that remain possible. Several call for more evidence.",
    "prediction": "The one outcome to go by, if there is one; or the predicted number.",
    "confidence": "How firmly the other outcomes are set aside. It is not a chance.",
    "credibility": "How typical the patient is of the best outcome. If low, seek other evidence.",
    "lower": "The lower end of the interval; or a time before which the event is unlikely.",
    "upper": "The upper end of the interval.",
    "size": "The number of outcomes in the set, or the width of the interval.",
    "references": "How many known patients the answer rests on.",
    "note": "Says so if those are too few.",
    "probability": "The chance of the event: the model's own, unless known patients corrected it.",
    "probability_low": "With probability_high, a 95% interval for the share that have the event, "
    "among the patients who are given this chance.",
    "probability_high": "See probability_low.",
    "call": "rule_in, rule_out or review: by the cut-offs above, if the rest of the row agrees.",
    "batch_shift": "How this batch as a whole clearly differs from the calibration patients.",
    "model_id": "The model that gave the answer.",
}


def write_workbook(opened: Opened, answers: pd.DataFrame, path: Path) -> None:
    leading = answers.columns.get_loc("warning") + 1
    about = [*model_facts(opened).items(), ("", ""), *legend(opened, answers.columns).items()]
    write_excel(answers, path, about, leading=leading)


def legend(opened: Opened, columns: Iterable[str]) -> dict[str, str]:
    layout, outcome = opened.model.layout, opened.model.layout.outcome
    meanings = _COLUMNS | {str(layout.id_column): "The patient."}
    meanings |= {
        f"p_{name}": f"The p-value of {word}: if small, the set omits it. It is not a chance."
        for name, word in zip(outcome.classes, outcome.naming.labels, strict=True)
    }
    chances = zip(outcome.answers.class_columns, outcome.naming.labels, strict=False)
    meanings |= {column: f"The chance of {name}." for column, name in chances}
    sooner = zip(outcome.answers.earlier_columns, outcome.naming.sooner, strict=True)
    meanings |= {column: f"The chance of the event {by}." for column, by in sooner}
    return {name: meanings.get(name, "") for name in columns}
