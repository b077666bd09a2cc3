"""How the calibration patients corrected the model's own probability, if they did."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from selcp.conformal.chance import ChanceCurve
from selcp.conformal.references import Batch, assign_sides
from selcp.evaluation.references import strata_by_key
from selcp.evaluation.tables.base import EvaluatedStudy, Table
from selcp.limits import FEWEST_SHOWN
from selcp.model.model import Model
from selcp.study.schema import Study

CHANCE_SCALE = "log odds of the chance"


class Corrections(Table):
    """`flag_at` is the rule's threshold on the chance's scale, if it can be put there."""

    name, step, reads = "corrections", "try_thresholds", ("model",)
    columns = ("group", "correction", "flag_at")

    def applies(self, study: Study) -> bool:
        return study.outcome.Answers.has_classes

    def compute(self, given: EvaluatedStudy) -> list[tuple[str, str, float]]:
        model = given.model
        return [
            (group, curve.maps[0].step, model.flag_at(curve))
            for group, curve in named_curves(model)
        ]


def named_curves(model: Model) -> Iterator[tuple[str, ChanceCurve]]:
    """Of each group that has its own, and enough patients to show. Everyone's has no name."""
    known, policy, events = model.references, model.policy, model.layout.outcome.events
    sides = {"": known.usable}
    if known.need_a_curve_for_each_side(policy.rule):
        references = assign_sides(
            policy.rule, known, Batch.of_nobody(known), policy.seed
        ).references
        sides = dict(zip(policy.side_names, references, strict=True))
    for (side, near), (stratum, name) in product(sides.items(), _subgroups(model).items()):
        if (peers := known.usable & near & (known.strata == stratum)).sum() >= FEWEST_SHOWN:
            curve = ChanceCurve.of(known, peers, events, policy.label_shift)
            if curve.maps:
                yield ", ".join(filter(None, [side, name])), curve


def _subgroups(model: Model) -> dict[int, str]:
    names = strata_by_key({name: model.layout.levels.get(name, []) for name in model.policy.strata})
    seen = np.unique(model.references.strata).tolist()
    return {key: names.get(key, f"group {number}") for number, key in enumerate(seen, 1)}


def correction_rows(model: Model) -> pd.DataFrame:
    """The formula's last rows. A risk that is fitted apart is not what the chance comes from."""
    rows: list[dict[str, Any]] = []
    for group, curve in () if model.scorer.risk.encoder else named_curves(model):
        if not (line := curve.line):
            continue
        outcome, (low, high) = f"chance ({group})" if group else "chance", line.within
        held = f", held between {low:.12g} and {high:.12g}" if low else ""
        terms = [
            ("(intercept)", line.intercept, "1"),
            ("z", line.slope, f"log(p / (1 − p)), where p is the model's own probability{held}"),
            *(
                ("z" + "'" * number, rise, f"z less {knot:.12g} if that is positive, else 0")
                for number, (knot, rise) in enumerate(line.bends, 1)
            ),
        ]
        rows += [
            {"term": term, "coefficient": value, "definition": definition, "outcome": outcome}
            for term, value, definition in terms
        ]
    return pd.DataFrame(rows).assign(knots="", fill="", scale=CHANCE_SCALE, is_event=False)
