"""A subclass of `LabelScore` or `NumberScore` with a `name` is at once available everywhere."""

from typing import ClassVar

import numpy as np

from selcp.conformal.scores import Scores
from selcp.numerics.arrays import Floats

SCORES: dict[str, "Score"] = {}
LABEL_SCORES: dict[str, "LabelScore"] = {}
NUMBER_SCORES: dict[str, "NumberScore"] = {}


class Score:
    """`reads` names the model's output that it needs. A study that lists no scores runs each one
    that `is_default`. `phrase` completes "The nonconformity score was ...".
    """

    name: ClassVar[str]
    phrase: ClassVar[str]
    reads: ClassVar[str]
    is_default: ClassVar[bool] = False


class LabelScore(Score):
    reads = "posterior"

    def __init_subclass__(cls) -> None:
        SCORES[cls.name] = LABEL_SCORES[cls.name] = cls()

    def of_labels(self, scores: Scores) -> Floats:
        """A row for each patient and a column for each class. Higher is stranger."""
        return scores[self.reads]

    def on_published_scale(self, values: Floats) -> Floats:
        """Ranks don't depend on the scale, but an interpolated quantile does."""
        return values


class NumberScore(Score):
    """The distance from the prediction, in each patient's own `unit`."""

    reads = "prediction"

    def __init_subclass__(cls) -> None:
        SCORES[cls.name] = NUMBER_SCORES[cls.name] = cls()

    def unit(self, scores: Scores) -> Floats:
        return np.ones(len(scores["prediction"]))

    def of_numbers(self, scores: Scores, outcomes: Floats) -> Floats:
        return np.asarray(np.abs(outcomes - scores["prediction"]) / self.unit(scores))
