"""One joint model of the training patients, a Gaussian copula, from which gaps are drawn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from selcp import limits
from selcp.cohort.cohort import Cohort
from selcp.errors import InputError
from selcp.numerics.arrays import Codes, Floats, Ints, Mask
from selcp.numerics.draws import uniform
from selcp.numerics.gaussian import Gaussian, GaussianFit, Incomplete
from selcp.numerics.margins import Margin, margin_of_category, margin_of_number, normal_quantiles
from selcp.outcomes.base import Outcome


class Effort(NamedTuple):
    """How many `imputations` a regression pools, and how many `draws` score a patient's gaps."""

    imputations: int = 20
    draws: int = 128

    @property
    def in_a_fold(self) -> "Effort":
        return self._replace(imputations=IN_A_REPLICATE.imputations)

    def of(self, outcome: Outcome) -> "Effort":
        """A number adds up its features' effects, so its mean settles with fewer draws."""
        return self if outcome.classes else self._replace(draws=IN_A_REPLICATE.draws)


FOR_NEW_PATIENTS, IN_A_REPLICATE = Effort(), Effort(5, 64)


class Drawn(NamedTuple):
    """The `rows` that lack a column. Each has several draws, which are codes of its `margin`."""

    rows: Ints
    codes: Codes
    margin: Margin

    @property
    def values(self) -> Floats:
        return np.take(self.margin.values, self.margin.positions[self.codes])


Draws = dict[str, Drawn]


@dataclass(frozen=True)
class Joint:
    """The mean and covariance of the `columns`' scores. Those with a normal score come first.

    A numeric outcome has the `residual_spread` that is left when every column is known.
    """

    columns: list[str]
    margins: list[Margin]
    mean: list[float]
    covariance: list[list[float]]
    imputations: int
    draws: int
    residual_spread: float | None = None

    def scores(self, cohort: Cohort) -> Floats:
        pairs = zip(self.columns, self.margins, strict=True)
        return np.concatenate([margin.scores(cohort[name]) for name, margin in pairs]).T

    def incomplete(self, scores: Floats) -> Incomplete:
        return Incomplete(scores, sum(margin.is_scored for margin in self.margins))

    def plausible(self, cohort: Cohort) -> Draws:
        """The same points for every patient, so that an answer does not depend on its batch."""
        shares, scores = self._points
        return self.drawn(
            self.incomplete(self.scores(cohort)),
            self._gaussian,
            self.draws,
            lambda gaps, _: scores[gaps][:, None],
            lambda column, _: shares[column],
        )

    def at_random(
        self, rows: Incomplete, model: Gaussian, count: int, rng: np.random.Generator
    ) -> Draws:
        return self.drawn(
            rows,
            model,
            count,
            lambda gaps, each: rng.standard_normal((len(gaps), each, gaps.shape[1], count)),
            lambda _, size: rng.random((size, count)),
        )

    def drawn(
        self,
        rows: Incomplete,
        model: Gaussian,
        count: int,
        noise: Callable[[Ints, int], Floats],
        shares: Callable[[int, int], Floats],
    ) -> Draws:
        """`shares` gives uniform numbers for the gaps of the column at a position."""
        (means, cells), found, start = rows.draws(model, count, noise), {}, 0
        for position, (name, margin) in enumerate(zip(self.columns, self.margins, strict=True)):
            own, start = slice(start, start + margin.width), start + margin.width
            if len(gaps := np.flatnonzero(rows.missing[:, own].any(axis=1))):
                if margin.is_scored:
                    codes = cells[position]
                else:
                    codes = margin.in_proportion(means[gaps, own], shares(position, len(gaps)))
                found[name] = Drawn(gaps, codes, margin)
        return found

    def filled(self, cohort: Cohort) -> Cohort:
        """With one draw in each gap: a median in each would shrink a column's spread."""
        if cohort.gapped.isdisjoint(self.columns):
            return cohort
        positions, values = np.flatnonzero(has_gap(cohort, self.columns)), dict(cohort.values)
        rows = self.incomplete(self.scores(cohort.take(has_gap(cohort, self.columns))))
        for name, drawn in self.at_random(
            rows, self._gaussian, 1, np.random.default_rng(0)
        ).items():
            values[name] = values[name].copy()
            values[name][positions[drawn.rows]] = drawn.values[:, 0]
        return replace(cohort, values=values)

    @cached_property
    def _gaussian(self) -> Gaussian:
        size = len(self.mean)
        return Gaussian(np.array(self.mean), np.reshape(self.covariance, (size, size)))

    @cached_property
    def _points(self) -> tuple[Floats, Floats]:
        """A Latin hypercube with a row for each column, as shares and as normal scores."""
        keys = np.arange(len(self.columns) * self.draws, dtype=np.uint64).reshape(-1, self.draws)
        shares = (np.arange(self.draws) + 0.5) / self.draws
        scores = normal_quantiles(shares)
        # Reordered, so that chance leaves the columns uncorrelated (Iman and Conover, 1982).
        shuffled = scores[uniform(keys, 0, "plausible").argsort(axis=1)]
        left, _, right = np.linalg.svd(shuffled, full_matrices=False)
        ranks = (left @ right).round(9).argsort(axis=1, kind="stable").argsort(axis=1)
        return shares[ranks], scores[ranks]


def has_gap(cohort: Cohort, columns: list[str]) -> Mask:
    gaps = [np.isnan(cohort[name]) for name in columns if name in cohort.gapped]
    return np.asarray(np.any([np.zeros(len(cohort), dtype=bool), *gaps], axis=0))


def fit_joint(cohort: Cohort, columns: list[str], rows: Mask, effort: Effort) -> Joint | None:
    """On one row of each training patient. None if the study has no use for it."""
    columns = [cohort.name(name) for name in columns]
    is_needed = effort == FOR_NEW_PATIENTS or not cohort.gapped.isdisjoint(columns)
    if not (cohort.layout.imputes_jointly and is_needed and rows.any()):
        return None
    _refuse_nearly_empty(cohort, columns)
    known = cohort.take(rows)
    margins = {name: _margin(known[name], bool(known.levels(name))) for name in columns}
    columns = sorted(columns, key=lambda name: not margins[name].is_scored)
    width = sum(margin.width for margin in margins.values())
    fix = "use fewer features, group the categories, or set data.missing to median"
    limits.require_within(width, limits.IMPUTED_TERMS, "terms to impute from", fix)
    joint = Joint(columns, [margins[name] for name in columns], [], [], *effort.of(cohort.outcome))
    # The outcome is in the fit, since whether a value was measured can depend on it.
    whole = GaussianFit(with_outcome(joint, known, np.ones(len(known), dtype=bool))).fit()
    mean, covariance = whole.of_first(width)
    joint = replace(joint, mean=mean.tolist(), covariance=covariance.tolist())
    if known.outcome.classes or len(whole.mean) == width:
        return joint
    unexplained = 1 / np.linalg.inv(whole.covariance)[-1, -1]
    return replace(joint, residual_spread=float(known.outcomes.std() * unexplained**0.5))


def with_outcome(joint: Joint, cohort: Cohort, once: Mask) -> Floats:
    """The columns' scores, and then those of the outcome's class and measurements."""
    outcome, y = cohort.outcome, cohort.outcomes
    codes = y["status"] if outcome.Answers.is_censored else outcome.class_codes(y)
    parts = [(codes, True), *((values, False) for values in outcome.details(y).values())]
    scores = [_margin(values[once], is_code).scores(values).T for values, is_code in parts]
    return np.hstack([joint.scores(cohort), *scores])


def _margin(values: Floats, is_category: bool) -> Margin:
    if not len(known := values[~np.isnan(values)]):
        return Margin([0.0], [1.0])
    return (margin_of_category if is_category else margin_of_number)(known)


def _refuse_nearly_empty(cohort: Cohort, columns: list[str]) -> None:
    for name in columns:
        known = int((~np.isnan(cohort[name])).sum()) if name in cohort.gapped else len(cohort)
        if known < limits.LEAST_KNOWN_SHARE * len(cohort):
            raise InputError(
                f"{name!r} is known in only {known:,} of {len(cohort):,} rows, too few to impute "
                "the rest from; take it out of data.features, or set data.missing to indicate"
            )
