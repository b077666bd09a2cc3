"""Two classes with weights: the form in which plain and censored outcomes are both measured."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from selcp.numerics.arrays import Floats, Mask


@dataclass(frozen=True)
class Labels:
    is_event: Mask
    # Inverse probability of censoring weights: 0 where the label is unknown, 1 without censoring.
    weights: Floats
    # From each patient's term of a weighted sum, to their influence on it through the weights.
    through_weights: Callable[[Floats], Floats] | None = None

    @property
    def events(self) -> Mask:
        return self.is_event & (self.weights > 0)

    @property
    def others(self) -> Mask:
        return ~self.is_event & (self.weights > 0)

    @property
    def known(self) -> int:
        return int(np.count_nonzero(self.weights))

    @property
    def rarer(self) -> int:
        """The number of patients in the smaller class."""
        return int(min(self.events.sum(), self.others.sum()))

    def mean(self, values: Floats | Mask) -> float:
        return float((self.weights * values).sum() / self.weights.sum())

    def influence(self, terms: Floats) -> Floats:
        """On `sum(weights * terms)`, for terms that are centred on their weighted mean."""
        weighted = self.weights * terms
        return weighted + self.through_weights(weighted) if self.through_weights else weighted

    def influence_on_mean(self, values: Floats | Mask) -> Floats:
        return self.influence((values - self.mean(values)) / self.weights.sum())
