"""Ranking new patients' scores among their references: the one core of every split method."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from selcp.stats.answers import Intervals, Sets
from selcp.stats.arrays import Floats, Ints, Mask
from selcp.stats.pvalues import p_values
from selcp.stats.ranks import cutoff_rank, references_needed
from selcp.stats.references import Batch, Calibration
from selcp.stats.rules import Sides
from selcp.stats.scores import Scores, event_probability, natural_scale
from selcp.stats.venn_abers import merged, venn_abers


@dataclass(frozen=True)
class Comparison:
    """A batch beside the calibration patients, under one of its `scores`.

    `flags_risk` says that the selected are the high-risk end. `draws` smooth tied scores.
    """

    references: Calibration
    batch: Batch
    sides: Sides
    scores: Scores
    score: str
    alpha: float
    delta: float | None = None
    quantile: str = "exact"
    draws: Floats | None = None
    label_weights: Floats | None = None
    events: list[int] = field(default_factory=list)
    flags_risk: bool = True
    _sets: dict[tuple[bool, bool], Sets] = field(default_factory=dict, init=False)

    @property
    def needed(self) -> int:
        return references_needed(self.alpha, self.delta)

    def groups(self, by_side: bool) -> Iterator[tuple[Ints, Mask]]:
        """Positions in the batch that share their references, with those references."""
        for stratum in np.unique(self.batch.strata):
            members, peers = self.batch.strata == stratum, self.references.strata == stratum
            if not by_side:
                yield np.flatnonzero(members), peers
                continue
            for side, near in enumerate(self.sides.references):
                yield np.flatnonzero(members & (self.sides.side == side)), peers & near

    def sets(self, by_side: bool, by_class: bool) -> Sets:
        if (by_side, by_class) not in self._sets:
            self._sets[by_side, by_class] = self._rank(by_side, by_class)
        return self._sets[by_side, by_class]

    def _rank(self, by_side: bool, by_class: bool) -> Sets:
        known, scores = self.references, self.scores[self.score]
        weights = None if by_class else self.label_weights
        p, keep = np.empty(scores.shape), np.ones(scores.shape, dtype=bool)
        counts = np.empty(scores.shape, dtype=np.int64)
        for members, peers in self.groups(by_side):
            for label in range(scores.shape[1]):
                chosen = peers & (known.outcomes == label) if by_class else peers
                references, own = known.values[chosen], scores[members, label]
                p[members, label] = label_p = p_values(
                    references,
                    own,
                    weights=None if weights is None else weights[known.outcomes[chosen]],
                    own_weight=1.0 if weights is None else weights[label],
                    smoothing=None if self.draws is None else self.draws[members],
                )
                counts[members, label] = len(references)
                if len(references) >= self.needed:
                    keep[members, label] = self._keeps(label_p, own, references)
        return Sets(self.sides, scores, p, keep, counts, self.needed)

    def _keeps(self, p: Floats, scores: Floats, references: Floats) -> Mask:
        if self.quantile == "interpolated":
            cutoff = np.quantile(natural_scale(self.score, references), 1 - self.alpha)
            return np.asarray(natural_scale(self.score, scores) <= cutoff)
        if self.delta is None:
            return p > self.alpha
        slots = len(references) + 1
        return p > (slots - cutoff_rank(len(references), self.alpha, self.delta)) / slots

    def intervals(self, by_side: bool, outcomes: Floats | None = None) -> Intervals:
        predicted = self.scores[self.score]
        radius, p = np.empty(len(predicted)), np.empty(len(predicted))
        counts = np.empty(len(predicted), dtype=np.int64)
        for members, peers in self.groups(by_side):
            references = self.references.values[peers]
            rank = cutoff_rank(len(references), self.alpha, self.delta)
            radius[members] = np.partition(np.append(references, np.inf), rank - 1)[rank - 1]
            counts[members] = len(references)
            if outcomes is not None:
                p[members] = p_values(references, np.abs(outcomes - predicted)[members])
        known_p = None if outcomes is None else p
        return Intervals(self.sides, predicted, radius, counts, self.needed, known_p)

    def probabilities(self) -> dict[str, Floats]:
        """The chance of the event, calibrated on each patient's own side; NaN if it can't be."""
        known, own = self.references, event_probability(self.scores["posterior"], self.events)
        is_event = np.isin(known.outcomes, self.events)
        bounds = np.full((2, len(own)), np.nan)
        if self.events and not np.isnan(known.probability).any():
            for members, peers in self.groups(by_side=True):
                bounds[:, members] = venn_abers(
                    known.probability[peers], is_event[peers], own[members]
                )
        if self.label_weights is not None and 0 < is_event.sum() < len(is_event):
            weights = self.label_weights[known.outcomes]
            odds = weights[is_event].mean() / weights[~is_event].mean()
            bounds = odds * bounds / (odds * bounds + 1 - bounds)
        low, high = bounds
        return {"probability": merged(low, high), "probability_low": low, "probability_high": high}
