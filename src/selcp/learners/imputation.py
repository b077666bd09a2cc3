"""Imputations that agree with the regression that is fitted on them.

A draw that only conditions on the outcome is linear in it, and flattens a curve or a hazard ratio.
So candidates are drawn without the outcome, and one is picked by the model's own likelihood of that
patient's outcome (Bartlett and others, 2015).
"""

from collections.abc import Callable, Iterator

import numpy as np

from selcp.learners.base import Gaps, Training
from selcp.numerics.arrays import Floats, Ints
from selcp.numerics.newton import Likelihood, refit_nearby
from selcp.numerics.shrinkage import Ridge
from selcp.numerics.variants import Variants

FIRST_ROUNDS, LATER_ROUNDS = 5, 2
MOST_FOR_COVARIANCE = 3_000  # coefficients; it takes cubic time


class Chain:
    """The `matrix` with its gaps filled, and the `fits` on it, one for each of the `likelihoods`.

    Each round changes all three.
    """

    def __init__(
        self,
        training: Training,
        gaps: Gaps,
        likelihoods_of: Callable[[Floats], list[Likelihood]],
        fits: list[Ridge],
    ) -> None:
        self.matrix, self.fits = training.matrix.copy(order="F"), fits
        self.likelihoods, self._likelihoods_of = likelihoods_of(self.matrix), likelihoods_of
        self._gaps = gaps
        self._rng = np.random.default_rng([training.seed, LATER_ROUNDS])
        self._roots = [self._root(*pair) for pair in zip(self.likelihoods, fits, strict=True)]

    def rounds(self, count: int) -> Iterator[None]:
        """Of one imputation. The values before it stay candidates, which removes the bias of
        picking among a few.
        """
        variants, rows = self._gaps.candidates(), self._gaps.rows
        before = self.matrix[rows]
        for _ in range(count):
            picks = self._picks(variants, before)
            is_new = picks < variants.count
            self.matrix[rows] = before
            self.matrix[rows[is_new]] = variants.matrix(np.flatnonzero(is_new), picks[is_new])
            self.likelihoods = self._likelihoods_of(self.matrix)
            self.fits = list(map(self._refitted, self.likelihoods, self.fits, self._roots))
            yield

    def imputations(self, first_rounds: int) -> Iterator["Chain"]:
        for number in range(self._gaps.imputations):
            for _ in self.rounds(LATER_ROUNDS if number else first_rounds):
                pass
            yield self

    def _picks(self, variants: Variants, before: Floats) -> Ints:
        logs = np.zeros((len(before), variants.count + 1))
        for likelihood, fit, root in zip(self.likelihoods, self.fits, self._roots, strict=True):
            drawn = fit.coefficients
            if root is not None:  # or the imputations would vary less than the model is unsure
                spread = np.sqrt(likelihood.dispersion(drawn, 0))
                drawn = drawn + spread * root @ self._rng.standard_normal(len(drawn))
            slopes = likelihood.slopes(drawn)
            linear = np.concatenate([variants.linear(slopes), (before @ slopes).T[:, :, None]], 2)
            logs += likelihood.of_outcomes(drawn, self._gaps.rows, linear)
        running = np.exp(logs - logs.max(axis=1, keepdims=True)).cumsum(axis=1)
        return np.asarray((running < running[:, -1:] * self._rng.random((len(logs), 1))).sum(1))

    def _root(self, likelihood: Likelihood, fit: Ridge) -> Floats | None:
        """Of the inverse information. A ridge of 1 keeps a draw near the fit, under separation."""
        if likelihood.size > MOST_FOR_COVARIANCE:
            return None
        ridge = likelihood.ridge(fit.penalty).clip(1)
        information = likelihood.derivatives(fit.coefficients)[1] + np.diag(ridge)
        return np.asarray(np.linalg.inv(np.linalg.cholesky(information)).T)

    def _refitted(self, likelihood: Likelihood, fit: Ridge, root: Floats | None) -> Ridge:
        penalty, start = fit.penalty, fit.coefficients
        if root is None:
            return fit._replace(coefficients=likelihood.minimum(penalty, start))
        return fit._replace(coefficients=refit_nearby(likelihood, penalty, start, root @ root.T))
