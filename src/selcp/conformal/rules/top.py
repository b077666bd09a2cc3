"""Rules that select the highest risks, by count or by share."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from selcp.conformal.ranks import share_of
from selcp.conformal.rules.base import (
    STRICT,
    Basis,
    Rule,
    Share,
    Sides,
    cut_at,
    kth_largest,
)
from selcp.conformal.rules.thresholds import threshold_selecting
from selcp.numerics.arrays import Array, Floats


@dataclass(frozen=True, config=STRICT)
class TopK(Rule):
    """Selects the `k` riskiest patients of each batch, or all of a smaller batch.

    Ties are broken at random. With `end="low"`, it selects the `k` of lowest risk.

    References
    ----------
    Jin and Ren (2025), "Confidence on the focal", J R Stat Soc B 87:1239.

    Examples
    --------
    >>> selcp.TopK(20).describe()
    'the 20 highest-scoring patients of each batch'
    """

    name = "top_k"
    k: Annotated[int, Field(ge=1)]

    @property
    def basis(self) -> Basis:
        return "batch"

    def sides(self, calibration: Array, test: Array) -> Sides:
        last_in, first_out = kth_largest(test, self.k), kth_largest(test, self.k + 1)
        references = [calibration < last_in, calibration > first_out]
        return Sides((test > first_out).astype(np.int64), references)

    def describe(self) -> str:
        return f"the {self.k} {self.end}est-scoring patients of each batch"


@dataclass(frozen=True, config=STRICT)
class TopShare(Rule):
    """Selects the riskiest `share` of the patients, such as 0.25; with `end="low"`, the safest.

    `of` says whose risks place the boundary: "train" (a threshold that `fit` learns),
    "calibration", "test" (the batch being scored), or "pooled" (calibration and batch together).

    References
    ----------
    Jin and Ren (2025), "Confidence on the focal", J R Stat Soc B 87:1239.

    Examples
    --------
    >>> selcp.TopShare(0.25, of="calibration").describe()
    'patients who score in the highest 25% of the calibration set'
    """

    name = "top_share"
    share: Share
    of: Literal["train", "calibration", "test", "pooled"] = "train"

    @property
    def basis(self) -> Basis:
        return "batch" if self.of == "test" or self.of == "pooled" else self.of

    def learn(self, risk: Floats, is_event: Array | None) -> Rule:
        return (
            threshold_selecting(self, share_of(self.share, len(risk)), risk)
            if self.of == "train"
            else self
        )

    def sides(self, calibration: Array, test: Array) -> Sides:
        if self.of == "test":
            return TopK(max(1, share_of(self.share, len(test)))).sides(calibration, test)
        ranked = np.concatenate([calibration, test]) if self.of == "pooled" else calibration
        boundary = kth_largest(ranked, share_of(self.share, len(ranked)))
        if self.of == "pooled":
            return cut_at(boundary, calibration, test)
        # The patient on the boundary would change side in any swap, so is nobody's reference.
        references = [calibration < boundary, calibration > boundary]
        return Sides((test > boundary).astype(np.int64), references)

    def describe(self) -> str:
        whose = "training" if self.of == "train" else self.of
        return f"patients who score in the {self.end}est {100 * self.share:.4g}% of the {whose} set"
