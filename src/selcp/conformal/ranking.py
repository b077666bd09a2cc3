"""Ranking new patients' scores among their references: the one core of every split method."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from selcp.conformal.answers import Intervals, Sets
from selcp.conformal.pvalues import p_values, ranked
from selcp.conformal.ranks import cutoff_rank, references_needed
from selcp.conformal.references import Batch, References
from selcp.conformal.rules import Sides
from selcp.conformal.scores import Scores, natural_scale
from selcp.numerics.arrays import Floats, Ints, Mask
from selcp.numerics.draws import uniform

if TYPE_CHECKING:
    from selcp.conformal.policy import Policy
    from selcp.density.kde import ClassDensities


class Taxonomy(NamedTuple):
    """What a patient and their references have in common."""

    by_side: bool = False
    by_class: bool = False


@dataclass(frozen=True)
class Ranking:
    """A batch beside the references. `matrix` and `bag` are for a method that rescores."""

    policy: "Policy"
    references: References
    batch: Batch
    sides: Sides
    scores: Scores
    events: list[int] = field(default_factory=list)
    matrix: Floats | None = None
    bag: "ClassDensities | None" = None
    _sets: dict[tuple[str, Taxonomy], Sets] = field(default_factory=dict, init=False)

    @cached_property
    def needed(self) -> int:
        return references_needed(self.policy.conformal.alpha, self.policy.conformal.delta)

    @cached_property
    def draws(self) -> Floats | None:
        smooths = self.policy.conformal.smoothing
        return uniform(self.batch.keys, self.policy.seed, "smoothing") if smooths else None

    @cached_property
    def label_weights(self) -> Floats | None:
        return np.array(self.policy.label_weights) if self.policy.label_weights else None

    def groups(self, by_side: bool) -> list[tuple[Ints, Mask]]:
        """Positions in the batch that share their references, with those references."""
        return self._by_side if by_side else self._by_stratum

    @cached_property
    def _by_stratum(self) -> list[tuple[Ints, Mask]]:
        strata, known = self.batch.strata, self.references
        keys = np.unique(strata) if strata.any() else strata[:1]
        return [
            (np.flatnonzero(strata == key), (known.strata == key) & known.usable) for key in keys
        ]

    @cached_property
    def _by_side(self) -> list[tuple[Ints, Mask]]:
        return [
            (members[self.sides.side[members] == side], peers & near)
            for members, peers in self._by_stratum
            for side, near in enumerate(self.sides.references)
        ]

    def sets(self, score: str, taxonomy: Taxonomy) -> Sets:
        if (score, taxonomy) not in self._sets:
            self._sets[score, taxonomy] = self._rank(score, taxonomy)
        return self._sets[score, taxonomy]

    def _rank(self, score: str, taxonomy: Taxonomy) -> Sets:
        known, scores = self.references, self.scores[score]
        # A row for each label, which is quicker to fill.
        p, keep = np.empty(scores.shape[::-1]), np.ones(scores.shape[::-1], dtype=bool)
        counts = np.empty(p.shape, dtype=np.int64)
        for members, peers in self.groups(taxonomy.by_side):
            draws = None if self.draws is None else self.draws[members]
            for label, own in enumerate(scores[members].T):
                chosen = peers & (known.outcomes == label) if taxonomy.by_class else peers
                references = known.values[score][chosen]
                weights, own_weight = self._weights(taxonomy, chosen, label, members)
                hedges = self._hedges(peers, label, own) if taxonomy.by_class else 0
                p[label][members] = found = ranked(
                    references, own, weights, own_weight + hedges, draws
                )
                counts[label][members] = self._worth(len(references), weights, own_weight)
                if len(references) >= self.needed:
                    keep[label][members] = self._keeps(score, found, own, references, hedges)
        return Sets(self.sides, scores, p.T, keep.T, counts.T, self.needed)

    def reference_count(self, taxonomy: Taxonomy, chosen: Mask) -> int:
        """What those references are worth to a typical patient, or to the heaviest label."""
        if self.batch.weights is not None and len(self.batch.weights):
            weights = self.references.extra["weight"][chosen]
            return int(self._worth(len(weights), weights, np.median(self.batch.weights)))
        if self.label_weights is None:
            return int(chosen.sum())
        heaviest, nobody = int(self.label_weights.argmax()), np.zeros(0, dtype=np.int64)
        return int(self._worth(chosen.sum(), *self._weights(taxonomy, chosen, heaviest, nobody)))

    def reference_weights(self, taxonomy: Taxonomy, chosen: Mask) -> Floats:
        weights = self._weights(taxonomy, chosen, 0, np.zeros(0, dtype=np.int64))[0]
        return np.ones(chosen.sum()) if weights is None else weights

    def _weights(
        self, taxonomy: Taxonomy, chosen: Mask, label: int, members: Ints
    ) -> tuple[Floats | None, Any]:
        """Of those references, and of the members with that label."""
        if self.batch.weights is not None:
            return self.references.extra["weight"][chosen], self.batch.weights[members]
        if self.label_weights is None or taxonomy.by_class:
            return None, 1.0
        return self.label_weights[self.references.outcomes[chosen]], self.label_weights[label]

    def _hedges(self, peers: Mask, label: int, scores: Floats) -> Any:
        """In the worst case, a patient of unknown label joins a class only where that helps it."""
        if (possible := self.references.extra.get(f"score_if_{label}")) is None:
            return 0
        possible = np.sort(possible[peers & ~np.isnan(possible)])
        return len(possible) - np.searchsorted(possible, scores)

    def _worth(self, count: int, weights: Floats | None, own_weight: Any) -> Any:
        """References count for less against a patient who outweighs them."""
        if weights is None or self.draws is not None:  # smoothing can rule a label out regardless
            return count
        total = weights.sum()
        worth, enough = (
            total // own_weight,
            own_weight / (total + own_weight) <= self.policy.conformal.alpha,
        )
        return np.clip(
            worth,
            np.where(enough, self.needed, 0),
            np.where(enough, count, min(count, self.needed - 1)),
        )

    def _keeps(
        self, score: str, p: Floats, scores: Floats, references: Floats, hedges: Any
    ) -> Mask:
        settings = self.policy.conformal
        if settings.quantile == "interpolated":
            cutoff = np.quantile(natural_scale(score, references), 1 - settings.alpha)
            return np.asarray(natural_scale(score, scores) <= cutoff)
        if settings.delta is None:
            return p > settings.alpha
        counts, which = np.unique(len(references) + hedges, return_inverse=True)
        return np.asarray(p > np.array([self.level(count) for count in counts.tolist()])[which])

    def level(self, references: int) -> float:
        """The largest p-value that rules a label out: alpha, or less under `delta`."""
        alpha, delta, slots = (
            self.policy.conformal.alpha,
            self.policy.conformal.delta,
            references + 1,
        )
        return alpha if delta is None else (slots - cutoff_rank(references, alpha, delta)) / slots

    def intervals(self, score: str, taxonomy: Taxonomy, outcomes: Floats | None) -> Intervals:
        predicted, settings = self.scores[score], self.policy.conformal
        radius, p = np.empty(len(predicted)), np.full(len(predicted), np.nan)
        counts = np.empty(len(predicted), dtype=np.int64)
        for members, peers in self.groups(taxonomy.by_side):
            references = self.references.values[score][peers]
            rank = cutoff_rank(len(references), settings.alpha, settings.delta)
            radius[members] = np.partition(np.append(references, np.inf), rank - 1)[rank - 1]
            counts[members] = len(references)
            if outcomes is not None:
                p[members] = p_values(references, np.abs(outcomes - predicted)[members])
        return Intervals(self.sides, predicted, radius, counts, self.needed, p)
