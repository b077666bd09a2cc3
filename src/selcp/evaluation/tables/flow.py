"""From the rows that were read to the patients of each part, as the boxes of a diagram."""

from collections.abc import Iterator
from typing import Any

from selcp.cohort.cohort import PARTS
from selcp.evaluation.tables.base import EvaluatedStudy, Table

PART_NAMES = {"train": "training", "test": "testing", "folds": "training and calibration"}
MOST_REASONS = 8


class Flow(Table):
    """A box's `kind` is a `stage`, those who `left`, or a `part`."""

    name, step, reads = "flow", "assess_risk", ("scored", "excluded")
    columns, is_drawn = ("box", "kind", "what", "n"), True

    def compute(self, given: EvaluatedStudy) -> Iterator[tuple[Any, ...]]:
        cohort, split, reasons = given.cohort, given.split, given.excluded["reason"].value_counts()
        yield 1, "stage", "Records", len(cohort) + reasons.sum()
        left = dict(reasons[:MOST_REASONS]) | {"other reasons": reasons[MOST_REASONS:].sum()}
        left["further records of a patient"] = (~split.counted).sum()
        yield from ((2, "left", f"Excluded, {why}", count) for why, count in left.items() if count)
        yield 3, "stage", "Patients", split.counted.sum()
        endings = cohort.outcome.counted(cohort.outcomes)
        for code, part in enumerate(PARTS):
            if (rows := split.counted & (split.parts == code)).any():
                yield 4 + code, "part", PART_NAMES.get(part, part).capitalize(), rows.sum()
                for name, members in endings.items():
                    yield 4 + code, "part", name, (rows & members).sum()
