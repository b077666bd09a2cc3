"""The chance that a patient is told, of the event and of each class."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from selcp.conformal.closed_test import ChanceMap
from selcp.conformal.references import References
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.logits import probability

_STEPS = 10**8  # a model's own probability has eight decimals


class Chance(NamedTuple):
    """With its 95% interval. In the worst case of censoring, there is only the interval."""

    value: Floats
    low: Floats
    high: Floats

    @property
    def least(self) -> Floats:
        return np.where(np.isnan(self.value), self.low, self.value)

    @property
    def most(self) -> Floats:
        return np.where(np.isnan(self.value), self.high, self.value)


class BrokenLine(NamedTuple):
    """Of the log odds of a probability that is held `within` two values. Each bend has its knot,
    and the rise in the slope past it.
    """

    within: tuple[float, float]
    intercept: float
    slope: float
    bends: list[tuple[float, float]]


@dataclass(frozen=True)
class ChanceCurve:
    """From the model's own probability to the chance, for one group of calibration patients.

    It has one map, or none without patients. In the worst case of censoring it has two, which
    count the patients of unknown label without and then with the event. Label shift moves the
    `odds`.
    """

    maps: list[ChanceMap]
    odds: float = 1.0

    @classmethod
    def of(
        cls, known: References, peers: Mask, events: list[int], label_weights: Floats | None
    ) -> Self:
        if "probability" not in known.extra or not peers.any():
            return cls([])
        labels, own = known.outcomes[peers], known.extra["probability"][peers]
        is_event, unknown = np.isin(labels, events), labels < 0
        cases = [is_event, is_event | unknown] if unknown.any() else [is_event]
        maps = [ChanceMap.fit(own, case, known.weights[peers]) for case in cases]
        had_event = np.isin(known.outcomes, events)
        if label_weights is None or had_event.all() or not had_event.any():
            return cls(maps)
        weights = label_weights[known.outcomes]
        return cls(maps, weights[had_event].mean() / weights[~had_event].mean())

    def at(self, own: Floats) -> Chance:
        if not self.maps:
            return Chance(own, np.zeros(len(own)), np.ones(len(own)))
        first, *worst = self.maps
        value, (low, high) = first.chance(own), first.interval(own)
        if worst:
            value, high = np.full(len(own), np.nan), np.maximum(worst[0].interval(own)[1], low)
        ends = np.array([value, low, high])
        return Chance(*ends if self.odds == 1 else self.odds * ends / (self.odds * ends + 1 - ends))

    @property
    def is_own(self) -> bool:
        """Whether the chance is the model's own probability."""
        return self.odds == 1 and [one.step for one in self.maps] in ([], ["none"])

    @property
    def line(self) -> BrokenLine | None:
        """The log odds of the chance, if that is one figure and not the model's own."""
        if self.is_own or len(self.maps) != 1:
            return None
        (found,) = self.maps
        intercept, *slopes = found.coefficients.tolist()
        rises = zip(found.knots.tolist(), np.diff(slopes).tolist(), strict=True)
        bends = [(knot, rise) for knot, rise in rises if rise]
        intercept += float(np.log(self.odds)) - sum(rise * max(-knot, 0) for knot, rise in bends)
        within = (
            (0.0, 1.0) if found.step == "none" else (float(found.edges[0]), float(found.edges[1]))
        )
        return BrokenLine(within, intercept, slopes[0], bends)

    @property
    def rises(self) -> bool:
        """Whether it is a single figure, with no flat part."""
        return len(self.maps) < 2 and all((one.coefficients[1:] > 0).all() for one in self.maps)

    def as_cut(self, own: float) -> float:
        """A boundary on the chance's scale, or NaN if patients on its two sides share a chance."""
        below, at, above = self.at(own + np.array([-1.0, 0.0, 1.0]) / _STEPS).value
        return float(at) if below < at < above else np.nan

    def last_at_most(self, chance: float) -> float:
        """The highest own probability whose chance is surely no more than that, or NaN."""
        count = self._steps_before(lambda found: found.most[0] > chance)
        return (count - 1) / _STEPS if count else np.nan

    def first_at_least(self, chance: float) -> float:
        count = self._steps_before(lambda found: found.least[0] >= chance)
        return count / _STEPS if count <= _STEPS else np.nan

    def _steps_before(self, is_reached: Callable[[Chance], bool]) -> int:
        steps = range(_STEPS + 1)
        return bisect_left(steps, True, key=lambda n: is_reached(self.at(np.array([n / _STEPS]))))


def class_shares(posterior: Floats, events: list[int], label_weights: Floats | None) -> Floats:
    """Each class's part of the chance of an event, or of the chance of none."""
    own = np.maximum(probability(-posterior), 1e-300).T
    own = own if label_weights is None else own * label_weights[:, None]
    is_event = np.isin(np.arange(len(own)), events)
    for group in (is_event, ~is_event):
        own[group] /= sum(own[group])
    return np.asarray(own.T)
