"""With several classes: how well each one's chance does, and which are taken for which."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from selcp.evaluation.disclosure import named_or_padded
from selcp.evaluation.performance import RATIO
from selcp.evaluation.tables.base import ESTIMATE, Evaluated, EvaluationTable
from selcp.metrics import binary
from selcp.study.schema import Study


class EachClass(EvaluationTable):
    """Each against all the others. It is empty for two classes."""

    name, step, reads = "classes", "conclude", ("chance",)
    columns: tuple[str, ...] = ("class", "measure", *ESTIMATE, "n", "events")

    def applies(self, study: Study) -> bool:
        return study.outcome.Answers.has_classes and not study.outcome.Answers.is_censored

    def compute(self, given: Evaluated) -> Iterator[tuple[Any, ...]]:
        cohort, chances = given.held_out_chance.cohort, given.held_out_chance.of_classes
        for label, (name, chance) in enumerate(zip(cohort.outcome.classes, chances, strict=False)):
            is_own = cohort.labels == label
            found = binary.measures(chance, is_own, True)
            for measure in ("AUROC", RATIO):
                yield name, measure, *found[measure], len(cohort), is_own.sum()


class Confusion(EachClass):
    """Of the `n` patients with each true `label`, how many had each class as their `likeliest`."""

    name = "confusion"
    columns = ("label", "likeliest", "n", "count", "share")

    def compute(self, given: Evaluated) -> Iterator[tuple[Any, ...]]:
        cohort, chances = given.held_out_chance.cohort, given.held_out_chance.of_classes
        if not chances:
            return
        names, likeliest = cohort.outcome.classes, np.argmax(chances, axis=0)
        labels = named_or_padded(cohort.labels, len(names), cohort.keys)
        for label in np.unique(labels[labels < len(names)]):
            counts = np.bincount(likeliest[labels == label], minlength=len(names))
            for name, count in zip(names, counts, strict=True):
                yield names[label], name, counts.sum(), count, count / counts.sum()
