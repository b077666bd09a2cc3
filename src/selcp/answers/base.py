"""What every kind of answer provides. An outcome says which kind it has."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from selcp.answers.patients import ScoredPatients
from selcp.answers.sentences import Naming
from selcp.conformal.answers import Answer
from selcp.conformal.methods import Method
from selcp.conformal.nonconformity import Score
from selcp.conformal.ranking import Ranking
from selcp.conformal.scores import Scores
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.numerics.texts import Texts

Columns = Mapping[str, Any]


@dataclass(frozen=True)
class AnswerKind:
    """`y` is an outcome's array, and `labels` are what the answer should hold of it."""

    noun: ClassVar[str]
    has_classes: ClassVar[bool] = False
    is_censored: ClassVar[bool] = False
    guaranteed: ClassVar[dict[str, tuple[str, str]]] = {"coverage": ("covered", "n")}
    """Each share that has a guarantee, with the tallies that are its numerator and denominator."""

    classes: list[str]
    events: list[int]

    # Scores

    @classmethod
    def scores(cls) -> Mapping[str, Score]:
        """The nonconformity scores that it can use."""
        raise NotImplementedError

    @classmethod
    def score_names(cls, has_densities: bool) -> list[str]:
        """Those that a model with or without class densities allows, the defaults first."""
        usable = [s for s in cls.scores().values() if has_densities or s.reads != "density"]
        return [score.name for score in sorted(usable, key=lambda score: not score.is_default)]

    @classmethod
    def default_scores(cls, has_densities: bool) -> list[str]:
        return [name for name in cls.score_names(has_densities) if cls.scores()[name].is_default]

    def scores_from(self, outputs: list[Floats]) -> Scores:
        """From the columns of an outside model."""
        raise NotImplementedError

    def own_risk(self, scores: Scores) -> Floats:
        """The risk, when it is the model's own."""
        raise NotImplementedError

    def additive(self, risk: Floats) -> Floats:
        """The model's own risk, on the scale on which its inputs' effects add up."""
        return risk

    def true_scores(self, scores: Scores, labels: Array) -> dict[str, Floats]:
        """How strange each patient's true outcome looks, by nonconformity score."""
        raise NotImplementedError

    def reference_extras(
        self, known: ScoredPatients, chosen: Mask, censoring: str | None
    ) -> tuple[dict[str, Floats], dict[str, Any]]:
        """`References.extra` for the `chosen` of the known patients, and `References.fitted`."""
        return {}, {}

    # Inverse probability of censoring weights

    def own_weights(self, fitted: dict[str, Any], patients: ScoredPatients) -> Floats:
        """Of new patients, against the references."""
        return np.ones(len(patients.risk))

    def evidence_weights(self, patients: ScoredPatients) -> Floats:
        """Of labelled patients, when they are measured. All are 0 if they can't be."""
        return np.ones(len(patients.risk))

    # The answer

    def answer(self, method: Method, ranking: Ranking, y: Array | None) -> Mapping[str, Answer]:
        """By score. `y` is given where it is known, and only to be given a p-value."""
        raise NotImplementedError

    @property
    def class_columns(self) -> list[str]:
        """Those of `further_columns` that give the chance of each class."""
        return []

    @property
    def earlier_columns(self) -> list[str]:
        """Those that give the chance by an earlier time."""
        return []

    def further_columns(self, ranking: Ranking, patients: ScoredPatients) -> dict[str, Array]:
        """What each patient is told besides, whatever the method."""
        return {}

    def tallied_columns(self, ranking: Ranking, patients: ScoredPatients) -> dict[str, Array]:
        """As `further_columns`, but `tallies` reads these too."""
        return {}

    def sentences(
        self, answer: Any, ranking: Ranking, calls: Ints | None, further: Columns, naming: Naming
    ) -> Texts:
        """Each patient's estimate, their flag, and one more statement, in plain words."""
        raise NotImplementedError

    # Tallies

    def results(self, answer: Answer, labels: Array, weights: Floats) -> dict[str, Array]:
        """How each answer fared: the columns of predictions.parquet that `tallies` reads."""
        return {
            "size": answer.size,
            "references": answer.fewest_references,
            "covered": answer.covers(labels),
            "cleared": answer.clears(self.events),
        }

    def tallies(self, results: Columns, y: Array, needed: int) -> dict[str, Array]:
        """What is added up in each group. A size is summed only where it is bounded."""
        size, covered = results["size"], results["covered"]
        unbounded, labels = np.isinf(size), self._label_counts(size)
        return {
            "n": np.ones(len(size), dtype=bool),
            "covered": covered,
            "size": np.where(unbounded, 0.0, size),
            "empty": labels == 0,
            "single": labels == 1,
            "right": (labels == 1) & covered,
            "several": labels > 1,
            "unbounded": unbounded,
            "too_few": results["references"] < needed,
            "cleared": results["cleared"],
        }

    def sharpness(self, sizes: Floats) -> tuple[str, Floats]:
        """The name of the mean by which answers of equal coverage are compared, and its terms."""
        return "mean width", sizes

    def hits(self, counts: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
        """Coverage's numerator and denominator, and the effective sample size."""
        return counts["covered"].to_numpy(), counts["n"].to_numpy(), counts["n"].to_numpy()

    def coverage_interval(self, counts: pd.DataFrame) -> tuple[Floats, Floats]:
        from selcp.numerics.uncertainty import exact_interval  # the Snakefile must not load SciPy

        return exact_interval(*self.hits(counts)[:2])

    def shares(self, counts: pd.DataFrame) -> pd.DataFrame:
        """The other columns of a coverage table."""
        n = counts["n"].where(counts["n"] > 0)
        bounded = n - counts["unbounded"]
        shares = counts.loc[:, "empty":"cleared"].div(n, axis=0)
        shares.insert(0, "mean_size", (counts["size"] / bounded).mask(bounded == 0, np.inf))
        return shares

    def _label_counts(self, size: Array) -> Array:
        return np.full(len(size), np.nan)
