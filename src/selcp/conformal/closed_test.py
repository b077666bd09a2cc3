"""Correcting a model's probability only as far as the calibration patients show it to be wrong.

This is the closed test of Vergouwe and others (2017), with a last step that may bend.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple, Self

import numpy as np

from selcp.numerics.arrays import Floats, Mask, project, with_intercept
from selcp.numerics.intervals import Z, kish_size
from selcp.numerics.logits import probability
from selcp.numerics.newton import fit_ridge
from selcp.numerics.regression import LogisticLikelihood

RIDGE = 0.1
# Quantiles of chi-squared, by degrees of freedom. Scoring a patient must not wait for SciPy.
AT_ONE_PERCENT = (np.inf, 6.6348966, 9.2103404, 11.3448667, 13.2767041)
AT_FIVE_PERCENT = 3.8414588


@dataclass(frozen=True)
class ChanceMap:
    """From the model's log odds `z` to the chance's: an intercept, and a slope for each third.

    A probability is read as lying within `edges`, so that 0 and 1 have log odds. `bends` and its
    `covariance` are of the freest step, which gives the interval whichever step is used.
    """

    step: str
    coefficients: Floats
    edges: tuple[float, float]
    knots: Floats
    bends: Floats
    covariance: Floats

    @classmethod
    def fit(cls, own: Floats, is_event: Mask, weights: Floats) -> Self:
        """There must be a patient, and the `weights` must be positive."""
        order = np.lexsort((weights, is_event, own))  # so that their order changes no digit
        own, is_event, weights = own[order], is_event[order], weights[order]
        edges = own[own > 0].min(initial=1.0) / 2, (1 + own[own < 1].max(initial=0.0)) / 2
        z = _log_odds(own, edges)
        knots = np.quantile(z, [1 / 3, 2 / 3])
        patients = _Patients(z, is_event, weights * (kish_size(weights) / weights.sum()))
        thirds = _thirds(z, knots)
        bends, intercept = patients.fit(thirds), patients.fit(thirds[:, :0])
        rank = np.linalg.matrix_rank(with_intercept(thirds))

        def stands(step: _Step, parameters: int) -> bool:
            return step.deviance - bends.deviance <= AT_ONE_PERCENT[max(rank - parameters, 0)]

        none = _Step(np.zeros(1), patients.likelihood(thirds[:, :0]).deviance(np.zeros(1)))
        if stands(none, 0) and none.deviance - intercept.deviance <= AT_FIVE_PERCENT:
            name, changes = "none", np.zeros(4)
        elif stands(intercept, 1):
            name, changes = "intercept", np.append(intercept.changes, np.zeros(3))
        elif stands(slope := patients.fit(z[:, None]), 2):
            name, changes = "slope", slope.changes[[0, 1, 1, 1]]
        else:
            name, changes = "bends", bends.changes
        information = patients.likelihood(thirds).derivatives(bends.changes)[1] + RIDGE * np.eye(4)
        unchanged = np.array([0.0, 1.0, 1.0, 1.0])
        covariance = np.asarray(np.linalg.inv(information), dtype=np.float64)
        return cls(name, unchanged + changes, edges, knots, unchanged + bends.changes, covariance)

    def chance(self, own: Floats) -> Floats:
        if self.step == "none":
            return own
        return probability(self._line(_log_odds(own, self.edges), self.coefficients))

    def interval(self, own: Floats) -> tuple[Floats, Floats]:
        """Wald's. The truth rises with `z`, so an upper limit also binds every lower `z`."""
        z, chance = _log_odds(own, self.edges), self.chance(own)
        low, high = self._wald(z)
        turns, lows, highs = self._turns
        place = np.searchsorted(turns, z)
        low, high = np.maximum(low, lows[place]), np.minimum(high, highs[place])
        return np.minimum(probability(low), chance), np.maximum(probability(high), chance)

    def _line(self, z: Floats, coefficients: Floats) -> Floats:
        return np.asarray(
            coefficients[0] + project(_thirds(z, self.knots), coefficients[1:, None])[:, 0]
        )

    def _wald(self, z: Floats) -> tuple[Floats, Floats]:
        roots = project(with_intercept(_thirds(z, self.knots)), self._root)
        line, margin = self._line(z, self.bends), Z * np.sqrt(sum(roots.T**2))
        return line - margin, line + margin

    @cached_property
    def _root(self) -> Floats:
        return np.asarray(np.linalg.cholesky(self.covariance), dtype=np.float64)

    @cached_property
    def _turns(self) -> tuple[Floats, Floats, Floats]:
        """Where a Wald limit can turn, with the best lower limit before each and upper from it."""
        turns = list(self.knots)
        for third, knot in enumerate(self.knots[[0, 0, 1]], 1):
            # Along a third, the variance is a t² + 2 b t + c at a distance t from its knot.
            at_knot = np.append(1.0, _thirds(np.array([knot]), self.knots))
            a, b = self.covariance[third, third], self.covariance[third] @ at_knot
            c, slope = at_knot @ self.covariance @ at_knot, self.bends[third]
            if Z**2 * a > slope**2:
                reach = slope * np.sqrt(max(a * c - b**2, 0.0) / (Z**2 * a - slope**2))
                turns += [knot + (side * reach - b) / a for side in (-1, 1)]
        ordered = np.sort(turns)
        low, high = self._wald(ordered)
        lows, highs = np.maximum.accumulate(low), np.minimum.accumulate(high[::-1])[::-1]
        return ordered, np.append(-np.inf, lows), np.append(highs, np.inf)


def _log_odds(own: Floats, edges: tuple[float, float]) -> Floats:
    inside = own.clip(*edges)
    return np.asarray(np.log(inside / (1 - inside)))


def _thirds(z: Floats, knots: Floats) -> Floats:
    """How much of the way from 0 to `z` lies in each third. They add up to `z`."""
    spans = pairwise([-np.inf, *knots, np.inf])
    return np.column_stack([z.clip(low, high) - min(max(0.0, low), high) for low, high in spans])


class _Step(NamedTuple):
    """`changes` are to the intercept, and then to each slope."""

    changes: Floats
    deviance: float


class _TowardsNoChange(LogisticLikelihood):
    def ridge(self, penalty: float | Floats) -> Floats:
        return np.full(self.size, penalty)

    def deviance(self, changes: Floats) -> float:
        return 2 * self.loss(changes) + RIDGE * float(changes @ changes)


class _Patients(NamedTuple):
    z: Floats
    is_event: Mask
    weights: Floats

    def likelihood(self, columns: Floats, offset: Floats | float = 0.0) -> _TowardsNoChange:
        return _TowardsNoChange(columns, self.is_event[:, None], self.weights, self.z + offset)

    def fit(self, columns: Floats) -> _Step:
        """The best fit that has no negative slope: a chance never falls as the risk rises."""
        free, count = self._with_flat(columns, []), columns.shape[1]
        if (free.changes[1:] >= -1).all():
            return free
        flats = [flat for n in range(count) for flat in combinations(range(count), n + 1)]
        steps = (self._with_flat(columns, list(flat)) for flat in flats)
        return min((s for s in steps if (s.changes[1:] >= -1).all()), key=lambda s: s.deviance)

    def _with_flat(self, columns: Floats, flat: list[int]) -> _Step:
        is_free = np.ones(1 + columns.shape[1], dtype=bool)
        is_free[1:][flat] = False
        likelihood = self.likelihood(columns[:, is_free[1:]], -columns[:, flat].sum(axis=1))
        changes = np.full(len(is_free), -1.0)
        changes[is_free] = fit_ridge(likelihood, RIDGE).coefficients
        return _Step(changes, likelihood.deviance(changes[is_free]) + RIDGE * len(flat))
