"""The cut-offs of the calls, the evidence behind them, and how they fare among other patients."""

import numpy as np
import pandas as pd

from selcp.conformal.calls import Cutoffs, cutoff_rows
from selcp.evaluation.disclosure import HIDDEN, spaced
from selcp.evaluation.tables.base import Evaluated, EvaluationTable
from selcp.evaluation.tallying import CALLS
from selcp.numerics.intervals import wilson
from selcp.study.schema import Study

MOST_POINTS = 100


class CallsMade(EvaluationTable):
    name, step, reads = "calls", "certify_calls", ("model", "own_coverage")
    is_drawn = True
    columns = (
        *("call", "rate", "confidence", "cutoff", "certified", "calls_risks", "tightest_rate"),
        *("n", "n_called", "n_wrong", "called", "wrong", "ci_low", "ci_high", "effective_n"),
        "risk_scale",
    )
    settings = ("caveats", "certain_risk")

    def applies(self, study: Study) -> bool:
        return study.calls is not None

    def compute(self, given: Evaluated) -> pd.DataFrame:
        """`called` is a share of the `n` patients, and `wrong` of the calls made."""
        cutoffs = cutoff_rows(given.model.cutoffs, given.study.certain_risk)
        rows = [row | calls_made(given.own_coverage, row["call"]) for row in cutoffs]
        return pd.DataFrame(rows, columns=[*self.columns, HIDDEN])


class CallCurves(EvaluationTable):
    name, step, reads = "call_curves", "certify_calls", ("model",)
    is_drawn = True
    columns = ("call", "cutoff", "called", "wrong", "ci_low", "ci_high")

    def applies(self, study: Study) -> bool:
        return study.calls is not None

    def compute(self, given: Evaluated) -> pd.DataFrame:
        return call_curves(given.model.cutoffs)


def calls_made(coverage: pd.DataFrame, call: str) -> dict[str, float]:
    """From a coverage table, pooled or not. Under censoring, `wrong` is weighted."""
    patients = coverage.loc[coverage["group"] == "all", "n"].iloc[0]
    made = coverage[(coverage["method"] == CALLS[0]) & (coverage["group"] == call)].iloc[0]
    return {
        "n": patients,
        "n_called": made["n"],
        "n_wrong": made["n"] - made["covered"] - made.get("unknown", 0),
        "called": made["n"] / patients if patients else np.nan,
        "wrong": 1 - made["coverage"],
        "ci_low": 1 - made["ci_high"],
        "ci_high": 1 - made["ci_low"],
        "effective_n": made["effective_n"],
        HIDDEN: made.get(HIDDEN, False),
    }


def call_curves(cutoffs: Cutoffs | None) -> pd.DataFrame:
    """Among the calibration patients. The points of both calls lie five or more apart.

    So both divide the patients at the same places, or the first would leave the second no room.
    """
    parts, taken = [], [0.0]
    for call, found in cutoffs.candidates.items() if cutoffs else ():
        total = found.called[-1] if len(found.called) else 0
        places = np.linspace(0, total, MOST_POINTS).round()
        if call == "rule_in":
            riskier, points = found.called, np.searchsorted(found.called, places[1:])
        else:
            riskier = total - found.called
            points = np.searchsorted(found.called, total - places, "right") - 1
        points = np.intersect1d(points, np.arange(len(riskier)))
        taken.append(total)
        points = points[spaced(riskier[points], taken)]
        size = found.size[points]
        wrong = found.wrong[points] / np.where(size > 0, size, np.nan)
        risks = [float(f"{risk:.3g}") for risk in found.risks[points]]
        values = [call, risks, found.called[points] / total, wrong, *wilson(wrong, size)]
        parts.append(pd.DataFrame(dict(zip(CallCurves.columns, values, strict=True))))
    return pd.concat(parts or [pd.DataFrame(columns=CallCurves.columns)], ignore_index=True)
