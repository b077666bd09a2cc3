"""What the answers are worth: how many say something, and whom they wrongly reassure."""

import numpy as np
import pandas as pd

from selcp.evaluation.disclosure import HIDDEN, UNCOUNTED
from selcp.evaluation.tables.base import ESTIMATE, Evaluated, EvaluationTable
from selcp.numerics.intervals import wilson
from selcp.outcomes.base import Outcome

SELECTED, SINGLE, WRONG = "selected", "single answer", "wrong among single answers"
RULED_OUT, EVENTS_SELECTED = "events ruled out", "events selected"
WIDTH, UNBOUNDED = "mean width", "unbounded"


class Usefulness(EvaluationTable):
    name, step, reads = "usefulness", "conclude", ("model", "best_coverage")
    columns = ("measure", *ESTIMATE, "count", "n")
    settings = ("caveats",)

    def compute(self, given: Evaluated) -> pd.DataFrame:
        return _usefulness(given.best_coverage, given.model.layout.outcome)


def _usefulness(coverage: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """From the rows of one method and score. A `value` is of `n` patients, of whom `count` count.

    Pooled replicates have no `count`. Under censoring, what rests on an outcome is weighted, and so
    is not `count` over `n`.
    """
    sides = coverage[coverage["by"] == ""].set_index("side")
    everyone, is_pooled = sides.loc["all"], "patients" in coverage
    patients = everyone["patients" if is_pooled else "n"]

    def of_everyone(share: float) -> tuple[float, ...]:
        return share, share * patients, patients, patients

    rows = {SELECTED: of_everyone(_ratio(sides.loc["selected", "n"], everyone["n"]))}
    if outcome.Answers.has_classes:
        single, wrong = everyone["single"], 1 - _ratio(everyone["right"], everyone["single"])
        counted = np.nan if outcome.Answers.is_censored else wrong * single * patients
        rows[SINGLE] = of_everyone(single)
        rows[WRONG] = wrong, counted, single * patients, single * everyone["effective_n"]
        rows |= _of_events(coverage, outcome)
    else:
        rows[WIDTH] = everyone["mean_size"], np.nan, patients, np.nan
        rows[UNBOUNDED] = of_everyone(everyone["unbounded"])
    value, count, n, size = np.array(list(rows.values()), dtype=float).T
    low, high = wilson(value, size)
    counts = {"count": np.full(len(n), np.nan) if is_pooled else count.round(), "n": n.round()}
    table = {"measure": list(rows), "value": value, "ci_low": low, "ci_high": high} | counts
    is_uncounted = coverage[UNCOUNTED].any()
    table[HIDDEN] = [is_uncounted and measure == EVENTS_SELECTED for measure in rows]
    return pd.DataFrame(table).astype(dict.fromkeys(counts, "Int64"))


def _of_events(coverage: pd.DataFrame, outcome: Outcome) -> dict[str, tuple[float, ...]]:
    names = [outcome.classes[event] for event in outcome.events]
    rows = coverage[(coverage["by"] == "label") & coverage["level"].isin(names)]
    events, selected = rows[rows["side"] == "all"], rows.loc[rows["side"] == "selected", "n"].sum()
    tested, patients = events["n"].sum(), events.get("patients", events["n"]).sum()
    cleared = events["cleared"] * events["n"]
    return {
        RULED_OUT: (
            _ratio(cleared.sum(skipna=bool(cleared.count())), tested),
            events.get("n_cleared", cleared).sum(),
            patients,
            events["effective_n"].sum(),
        ),
        EVENTS_SELECTED: (_ratio(selected, tested), selected, patients, patients),
    }


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
