"""Coverage when some labels are unknown: weighted, and the range that holds whatever they are."""

import numpy as np
import pandas as pd

from selcp.answers.base import Columns
from selcp.numerics.arrays import Array, Floats
from selcp.survival.curves import UNKNOWN


def tallies(
    plain: dict[str, Array], results: Columns, labels: Array, time: Floats
) -> dict[str, Array]:
    weight, unknown, lower = results["weight"], labels == UNKNOWN, results["lower"]
    in_time = np.where(np.isnan(lower), np.nan, (labels != 1) | (time >= lower))
    return {
        "weight": weight,
        "weight_squared": weight**2,
        **{
            f"weighted_{name}": weight * plain[name]
            for name in ("covered", "single", "right", "cleared")
        },
        "weighted_bound": weight * in_time,
        "bound": lower,
        "unknown": unknown,
        "unknown_empty": unknown & plain["empty"],
        "unknown_event": unknown & plain["single"] & ~plain["cleared"],
        "unknown_event_free": unknown & plain["cleared"],
    }


def hits(counts: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
    """Patients whose follow-up can't be modelled have no weights."""
    plain = (counts["weight"] == 0) & (counts["unknown"] == 0)
    effective = counts["weight"] ** 2 / counts["weight_squared"]
    return (
        np.where(plain, counts["covered"], counts["weighted_covered"]),
        np.where(plain, counts["n"], counts["weight"]),
        np.where(plain, counts["n"], effective.fillna(0.0)),
    )


def shares(plain: pd.DataFrame, counts: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """What rests on a label is weighted. The size of a set is known for everyone."""
    weight, is_class = counts["weight"], (counts["by"] == "label") & counts["level"].isin(classes)
    single = plain["single"].mask(is_class, counts["weighted_single"] / weight)
    right = (single * counts["weighted_right"] / counts["weighted_single"]).mask(single == 0, 0.0)
    missable = counts["unknown_empty"] + counts["unknown_event"] + counts["unknown_event_free"]
    worst = (counts["covered"] + counts["unknown"] - missable) / counts["n"]
    best = (counts["covered"] + counts["unknown"] - counts["unknown_empty"]) / counts["n"]
    for name, other in (classes, classes[::-1]):
        # A class could gain any of the unknown patients, whose row follows those of the classes.
        rows = is_class & (counts["level"] == name)
        pool = counts.shift(classes.index(name) - len(classes))
        missed = pool["unknown_empty"] + pool[f"unknown_{other}"]
        kept = pool["unknown"] - missed
        worst = worst.mask(rows, counts["covered"] / (counts["n"] + missed))
        best = best.mask(rows, (counts["covered"] + kept) / (counts["n"] + kept))
    return plain.assign(
        single=single,
        several=plain["several"].mask(is_class, 1 - single - plain["empty"]),
        right=right,
        cleared=plain["cleared"].mask(is_class, counts["weighted_cleared"] / weight),
        n_cleared=counts["cleared"],
        unknown=counts["unknown"],
        coverage_worst=worst,
        coverage_best=best,
        bound_coverage=counts["weighted_bound"] / weight,
        mean_bound=counts["bound"] / counts["n"],
    )
