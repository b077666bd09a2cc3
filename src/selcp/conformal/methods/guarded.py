"""The default for classes: valid on each side and in each class, and safe for the flagged."""

from dataclasses import replace

import numpy as np

from selcp.conformal.answers import Sets
from selcp.conformal.methods.base import Method
from selcp.conformal.methods.mondrian import Selective, mended
from selcp.conformal.ranking import Ranking, Taxonomy


class Guarded(Method):
    name, title, phrase = "guarded", "Guarded", "the guarded method"
    calibrated_on = (
        f"{Selective.calibrated_on} and, separately, on those of the same class. A set held every "
        "label that either kept, the model's likeliest label, and the one that the patient's "
        "chance favoured. For a patient flagged as high risk it also held an event. An empty set "
        "became the full one"
    )
    taxonomies = (Taxonomy(by_side=True), Taxonomy(by_class=True))
    holds_the_likeliest = keeps_an_event_if_flagged = True

    def sets(self, ranking: Ranking, score: str) -> Sets:
        sets = super().sets(ranking, score)
        if ranking.by_gaps:
            sets = sets.union(_within_gaps(ranking.by_gaps, score, sets))
        sets = mended(sets, ranking)
        if ranking.events and ranking.policy.selects_high_risk:
            return _never_clearing_the_flagged(sets, ranking)
        return sets


def _within_gaps(by_gaps: Ranking, score: str, usual: Sets) -> Sets:
    """Too few like them rule no event out for a patient with a gap. Otherwise they add nothing."""
    sets = by_gaps.sets(score, Taxonomy(by_class=True))
    counts = (sets.references >= sets.needed) | np.outer(by_gaps.is_event, by_gaps.batch.has_gap).T
    references = np.where(counts, sets.references, usual.references)
    return replace(sets, p=sets.p * counts, keep=sets.keep & counts, references=references)


def _never_clearing_the_flagged(sets: Sets, ranking: Ranking) -> Sets:
    """A flagged patient's set keeps their likeliest event."""
    events, keep = np.array(ranking.events), sets.keep.copy()
    cleared = np.flatnonzero(sets.sides.selected & sets.clears(ranking.events))
    likeliest = ranking.scores["posterior"][cleared][:, events].argmin(axis=1)
    keep[cleared, events[likeliest]] = True
    return replace(sets, keep=keep)
