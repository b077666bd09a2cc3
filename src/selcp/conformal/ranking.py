"""Ranking new patients' scores among their references: the one core of every split method."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from selcp.conformal.answers import Intervals, Sets
from selcp.conformal.chance import Chance, ChanceCurve, class_shares
from selcp.conformal.nonconformity import LABEL_SCORES, NUMBER_SCORES
from selcp.conformal.policy import Policy
from selcp.conformal.pvalues import SortedScores
from selcp.conformal.references import Batch, References
from selcp.conformal.rules import Sides
from selcp.conformal.scores import Scores, event_probability
from selcp.conformal.site_weights import whole_if_nearly
from selcp.density.kde import ClassDensities
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.numerics.draws import uniform

Table = TypeVar("Table")


class Taxonomy(NamedTuple):
    """A Mondrian taxonomy: what a patient and their references have in common."""

    by_side: bool = False
    by_class: bool = False


class Group(NamedTuple):
    """Positions in the batch that share a stratum and, unless it is None, a side."""

    members: Ints
    stratum: int
    side: int | None


@dataclass(frozen=True)
class Ranking:
    """A batch beside the references. `matrix` and `bag` are for a method that rescores.

    `tables` holds what depends on the references alone, so that later batches can reuse it.
    """

    policy: Policy
    references: References
    batch: Batch
    sides: Sides
    scores: Scores
    events: list[int] = field(default_factory=list)
    matrix: Floats | None = None
    bag: ClassDensities | None = None
    tables: dict[Hashable, Any] = field(default_factory=dict)
    _sets: dict[tuple[str, Taxonomy], Sets] = field(default_factory=dict, init=False)

    @cached_property
    def needed(self) -> int:
        return self.policy.conformal.needed

    @cached_property
    def draws(self) -> Floats | None:
        smooths = self.policy.conformal.smoothing
        return uniform(self.batch.keys, self.policy.seed, "smoothing") if smooths else None

    @cached_property
    def label_weights(self) -> Floats | None:
        return self.policy.label_shift

    def groups(self, by_side: bool) -> list[Group]:
        return self._by_side if by_side else self._by_stratum

    @cached_property
    def _by_stratum(self) -> list[Group]:
        strata = self.batch.strata
        keys = np.unique(strata) if strata.any() else strata[:1]
        return [Group(np.flatnonzero(strata == key), key, None) for key in keys.tolist()]

    @cached_property
    def _by_side(self) -> list[Group]:
        return [
            Group(on_side, stratum, side)
            for members, stratum, _ in self._by_stratum
            for side in range(len(self.sides.references))
            if len(on_side := members[self.sides.side[members] == side])
        ]

    def table(self, name: Hashable, group: Group, build: Callable[[Mask], Table]) -> Table:
        """What `build` makes of the group's references. It is built once."""
        if (key := (name, group.stratum, group.side)) not in self.tables:
            peers = (self.references.strata == group.stratum) & self.references.usable
            near = peers if group.side is None else peers & self.sides.references[group.side]
            self.tables[key] = build(near)
        table: Table = self.tables[key]
        return table

    @property
    def has_a_curve_for_each_side(self) -> bool:
        return self.references.need_a_curve_for_each_side(self.policy.rule)

    @cached_property
    def curves(self) -> list[tuple[Ints, ChanceCurve]]:
        """Each group's members, and the curve that gives their chances."""
        fit = partial(
            ChanceCurve.of, self.references, events=self.events, label_weights=self.label_weights
        )
        groups = self.groups(by_side=self.has_a_curve_for_each_side)
        return [(group.members, self.table("chance", group, fit)) for group in groups]

    @cached_property
    def chance(self) -> Chance:
        """Of the event; NaN where no class is one."""
        own = event_probability(self.scores["posterior"], self.events)
        found = np.full((3, len(own)), np.nan)
        for members, curve in self.curves if self.events else ():
            found[:, members] = curve.at(own[members])
        return Chance(*found)

    @cached_property
    def cuts(self) -> Floats:
        """For each patient, the rule's boundaries on their chance's scale, or NaN."""
        scale, boundaries = self.references.risk_scale, self.policy.rule.boundaries
        cuts = np.full((len(self.batch.risk), len(boundaries)), np.nan)
        if not scale:
            return cuts
        groups = self.groups(by_side=self.has_a_curve_for_each_side)
        for group, (members, curve) in zip(groups, self.curves, strict=True):
            if (key := ("cuts", group.stratum, group.side)) not in self.tables:
                self.tables[key] = [curve.as_cut(cut / scale) for cut in boundaries]
            cuts[members] = self.tables[key]
        return cuts

    @cached_property
    def is_event(self) -> Mask:
        """For each class."""
        return np.isin(np.arange(self.scores["posterior"].shape[1]), self.events)

    @cached_property
    def class_chances(self) -> Floats:
        """They add up to 1, and the events' to the chance. Of a range, they take the top."""
        chance = np.nan_to_num(self.chance.most)
        return self._shares * np.where(self.is_event[:, None], chance, 1 - chance).T

    @cached_property
    def favoured(self) -> Mask:
        """The likeliest class, and the likeliest of the events or of the others, as the chance
        leans. A range across a half leans both ways.
        """
        chance, favoured = self.chance, _highest(self.class_chances)
        leans = [(self.is_event, chance.most >= 0.5), (~self.is_event, chance.least < 0.5)]
        for classes, rows in leans:
            favoured |= _highest(self._shares * classes) & rows[:, None]
        return favoured

    @cached_property
    def _shares(self) -> Floats:
        return class_shares(self.scores["posterior"], self.events, self.label_weights)

    @cached_property
    def by_gaps(self) -> "Ranking | None":
        """Among the complete, or among those with a gap, as each patient is; if anyone has one."""
        known, batch = self.references, self.batch
        if not (known.has_gap.any() or np.any(batch.has_gap)):
            return None
        if "references by gaps" not in self.tables:
            self.tables["references by gaps"] = replace(known, strata=known.strata ^ known.has_gap)
        return replace(
            self,
            references=self.tables["references by gaps"],
            batch=replace(batch, strata=batch.strata ^ batch.has_gap),
            tables=self.tables.setdefault("tables by gaps", {}),
        )

    def sets(self, score: str, taxonomy: Taxonomy) -> Sets:
        if (score, taxonomy) not in self._sets:
            self._sets[score, taxonomy] = self._rank(score, taxonomy)
        return self._sets[score, taxonomy]

    def intervals(self, score: str, taxonomy: Taxonomy, outcomes: Floats | None) -> Intervals:
        predicted, kind = self.scores["prediction"], NUMBER_SCORES[score]
        cutoff, p = np.empty(len(predicted)), np.full(len(predicted), np.nan)
        counts = np.empty(len(predicted), dtype=np.int64)
        strangeness = None if outcomes is None else kind.of_numbers(self.scores, outcomes)
        for group in self.groups(taxonomy.by_side):
            members, table = group.members, self._sorted(score, group, None)
            own = self.batch.weights[members]
            cutoff[members] = table.cutoff(
                self.policy.conformal.level(len(table.ordered)), own.max()
            )
            counts[members] = self._effective_count(len(table.ordered), table.total, own)
            if strangeness is not None:
                p[members] = table.p_values(strangeness[members], own, None)
        radius = cutoff * kind.unit(self.scores)
        return Intervals(self.sides, predicted, radius, counts, self.needed, p)

    def reference_weights(self, chosen: Mask, by_class: bool) -> Floats:
        """Within one class, a shift of the labels changes nothing."""
        weights = self.references.weights_in(chosen)
        if self.label_weights is None or by_class:
            return weights
        return weights * self.label_weights[self.references.outcomes[chosen]]

    def reference_count(self, chosen: Mask, by_class: bool) -> int:
        """Their effective number, for a patient of typical weight with the heaviest label."""
        weights = self.reference_weights(chosen, by_class)
        own = np.median(self.batch.weights) if len(self.batch.weights) else 1.0
        if self.label_weights is not None and not by_class:
            own *= self.label_weights.max()
        total = float(whole_if_nearly(weights.sum()))
        return int(self._effective_count(len(weights), total, np.asarray(own)))

    def _sorted(self, score: str, group: Group, label: int | None) -> SortedScores:
        """The scores of the group's references, or of those with that label."""

        def build(peers: Mask) -> SortedScores:
            chosen = peers if label is None else peers & (self.references.outcomes == label)
            weights = self.reference_weights(chosen, label is not None)
            return SortedScores.of(self.references.values[score][chosen], weights)

        return self.table((score, label), group, build)

    def _rank(self, score: str, taxonomy: Taxonomy) -> Sets:
        scores = LABEL_SCORES[score].of_labels(self.scores)
        # A row for each label, which is quicker to fill.
        p, keep = np.empty(scores.shape[::-1]), np.ones(scores.shape[::-1], dtype=bool)
        counts = np.empty(p.shape, dtype=np.int64)
        for group in self.groups(taxonomy.by_side):
            members, weights = group.members, self.batch.weights[group.members]
            weights = weights[:1] if (weights == weights[0]).all() else weights  # quicker
            draws = None if self.draws is None else self.draws[members]
            for label, own in enumerate(column[members] for column in scores.T):
                table = self._sorted(score, group, label if taxonomy.by_class else None)
                own_weight, hedges = weights, 0
                if taxonomy.by_class:
                    hedges = self._hedges(group, label, own)
                elif self.label_weights is not None:
                    own_weight = weights * self.label_weights[label]
                size = len(table.ordered)
                p[label][members] = found = table.p_values(own, own_weight + hedges, draws)
                counts[label][members] = self._effective_count(size, table.total, own_weight)
                if size >= self.needed:
                    keep[label][members] = self._keeps(score, found, own, table.ordered, hedges)
        is_exact = self.policy.conformal.quantile == "exact" and self.draws is None
        compares = is_exact and (score, taxonomy) == ("posterior", Taxonomy(by_class=True))
        return Sets(self.sides, scores, p.T, keep.T, counts.T, self.needed, compares)

    def _hedges(self, group: Group, label: int, scores: Floats) -> Any:
        """In the worst case, a patient of unknown label joins a class only where that helps it."""
        if (name := f"score_if_{label}") not in self.references.extra:
            return 0
        possible = self.table(name, group, partial(_known_in_order, self.references.extra[name]))
        return len(possible) - np.searchsorted(possible, scores)

    def _effective_count(self, count: int, total_weight: float, own_weight: Array) -> Any:
        """References count for less against a patient who outweighs them."""
        if self.draws is not None:  # smoothing can rule a label out regardless
            return count
        enough = own_weight / (total_weight + own_weight) <= self.policy.conformal.alpha
        return np.clip(
            total_weight // own_weight,
            np.where(enough, self.needed, 0),
            np.where(enough, count, min(count, self.needed - 1)),
        )

    def _keeps(
        self, score: str, p: Floats, scores: Floats, references: Floats, hedges: Any
    ) -> Mask:
        settings = self.policy.conformal
        if settings.quantile == "interpolated":
            scaled = LABEL_SCORES[score].on_published_scale
            return np.asarray(scaled(scores) <= np.quantile(scaled(references), 1 - settings.alpha))
        if settings.delta is None:
            return p > settings.alpha
        counts, which = np.unique(len(references) + hedges, return_inverse=True)
        return np.asarray(p > np.array([settings.level(count) for count in counts.tolist()])[which])


def _known_in_order(values: Floats, chosen: Mask) -> Floats:
    return np.sort(values[chosen & ~np.isnan(values)])


def _highest(table: Floats) -> Mask:
    """Marks the first of each row's highest. NumPy's `argmax` is slow along a few columns."""
    marks, top = np.empty(table.shape, bool, order="F"), reduce(np.maximum, table.T)
    is_open = np.ones(len(table), bool)
    for mark, column in zip(marks.T, table.T, strict=True):
        mark[:] = is_open & (column == top)
        is_open &= ~mark
    return marks
