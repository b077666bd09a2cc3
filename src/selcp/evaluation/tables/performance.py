"""How well the risk ranks the patients, and how well it and their chance are calibrated."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from selcp.evaluation.disclosure import EXACT_FROM, spaced
from selcp.evaluation.performance import ValidationSet, performance
from selcp.evaluation.tables.base import ESTIMATE, Evaluated, EvaluatedStudy, EvaluationTable, Table
from selcp.evaluation.tables.thresholds import Thresholds, cuts_shown
from selcp.limits import is_few
from selcp.metrics.discrimination import ROC_POINTS
from selcp.metrics.smoothing import histogram
from selcp.numerics.arrays import Array
from selcp.study.schema import Study

_CURVE_THRESHOLDS = np.arange(1, 100) / 100


class Performance(EvaluationTable):
    name, step, reads = "risk_model", "assess_risk", ("validation",)
    columns = ("measure", *ESTIMATE, "n", "events")

    def compute(self, given: Evaluated) -> pd.DataFrame:
        return performance(given.validation)


class Probability(EvaluationTable):
    name, step, reads = "probability", "conclude", ("chance",)
    columns = Performance.columns

    def applies(self, study: Study) -> bool:
        return study.outcome.Answers.has_classes

    def compute(self, given: Evaluated) -> pd.DataFrame:
        return performance(given.chance)


class HeldOutPerformance(Table):
    """Of every patient in a random split: the test patients alone seldom confirm calibration."""

    name, step, reads = "held_out_performance", "conclude", ("chance", "held_out")
    columns = ("of", *Performance.columns)

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        judged = {"risk": given.held_out_validation, "probability": given.held_out_chance}
        tables = {name: performance(own) for name, own in judged.items() if len(own.cohort)}
        return pd.concat(tables, names=["of"]).reset_index("of").reset_index(drop=True)


class Curves(EvaluationTable):
    name, step, reads = "risk_curves", Thresholds.step, Thresholds.reads
    settings = Thresholds.settings
    is_drawn = True
    columns = ("curve", "x", "y", "ci_low", "ci_high")

    def compute(self, given: Evaluated) -> pd.DataFrame:
        return curves(given.validation)

    def for_sharing(self, frame: pd.DataFrame, given: Evaluated) -> pd.DataFrame:
        """Both curves step at cuts that lie five patients or more from every other table's."""
        patients, count = given.validation, len(given.validation.cohort)
        if patients.events is None:
            return frame
        if is_few(patients.events) or is_few(count - patients.events):
            return frame[frame["curve"].isin(["histogram", "act on all"])]
        taken, ordered = cuts_shown(given), np.sort(patients.prediction)
        benefit = frame[frame["curve"] == "net benefit"]
        benefit = benefit[spaced(count - np.searchsorted(ordered, benefit["x"]), taken)]
        places = np.linspace(0, count - 1, min(count, ROC_POINTS)).astype(int)
        cuts = np.unique(ordered[places])
        cuts = cuts[spaced(count - np.searchsorted(ordered, cuts), taken)]
        steps = np.searchsorted(cuts, patients.prediction, "right").astype(float)
        x, y = patients.cohort.outcome.measures.roc_curve(steps, patients.truth)
        others = frame[~frame["curve"].isin(["roc", "net benefit"])]
        others = others.round(3) if count < EXACT_FROM else others
        roc = pd.DataFrame({"curve": "roc", "x": x, "y": y})
        return pd.concat([roc, others, benefit], ignore_index=True)


def curves(validation: ValidationSet) -> pd.DataFrame:
    measures = validation.cohort.outcome.measures
    prediction, truth = validation.prediction, validation.truth
    found: dict[str, Iterable[Array]] = {"roc": measures.roc_curve(prediction, truth)}
    if validation.is_probability or not validation.cohort.outcome.classes:
        found["calibration"] = measures.calibration_curve(prediction, truth)
        edges, counts = histogram(prediction)
        found["histogram"] = edges, np.append(counts, 0)[: len(edges)]
    if validation.is_probability:
        risks = {"net benefit": prediction, "act on all": np.ones(len(prediction))}
        for name, risk in risks.items():
            found[name] = _CURVE_THRESHOLDS, measures.net_benefit(risk, truth, _CURVE_THRESHOLDS)
    columns = ["x", "y", "ci_low", "ci_high"]
    parts = [
        pd.DataFrame(dict(zip(columns, curve, strict=False))).assign(curve=name)
        for name, curve in found.items()
    ]
    return pd.concat(parts, ignore_index=True).reindex(columns=["curve", *columns])
