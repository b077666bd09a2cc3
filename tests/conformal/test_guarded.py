"""The guarded answer against its definition, worked out one patient and one label at a time."""

import numpy as np
import pytest
from helpers import batch, calibration, compare, sets
from scipy.special import expit
from scipy.stats import binom

from selcp import Threshold, Tiers, TopK, TopShare
from selcp.conformal.methods import Method
from selcp.conformal.ranking import Taxonomy
from selcp.numerics.draws import uniform

OPTIONS = {
    "plain": {},
    "smoothed": {"smoothing": True},
    "weighted": {"label_weights": np.array([0.5, 2.0, 1.0])},
    "delta": {"delta": 0.2},
    "low-risk end": {"flags_risk": False},
}
EVENTS, ALPHA = [1, 2], 0.25


def by_definition(values, weights, score, own, draw, delta):
    """The p-value, and whether the label stays."""
    above, tied = weights[values > score].sum(), weights[values == score].sum() + own
    p = (above + draw * tied) / (weights.sum() + own)
    if delta:
        safe = [
            k for k in range(1, len(values) + 1) if binom.sf(k - 1, len(values), 1 - ALPHA) <= delta
        ]
        return p, not safe or score <= np.sort(values)[safe[0] - 1]
    return p, p > ALPHA or len(values) < 3


@pytest.mark.parametrize(
    "rule", [Threshold(), Tiers((0.3, 0.8)), TopK(9), TopShare(0.3, "pooled")], ids=str
)
@pytest.mark.parametrize("name", OPTIONS)
def test_p_values_and_sets_equal_brute_force(rule, name):
    rng, options = np.random.default_rng(1), OPTIONS[name]
    known = calibration(rng.random(90), rng.normal(size=90).round(1), rng.integers(3, size=90))
    new, scores = batch(rng.random(150)), rng.normal(0.7, 1, size=(150, 3)).round(1)
    known.strata[::2], new.strata[::3] = 1, 1
    found = sets(known, new, scores, "guarded", rule, ALPHA, events=EVENTS, **options)
    chance = compare(known, new, {"posterior": scores}, rule, EVENTS, **options).chance.value
    weights = options.get("label_weights", np.ones(3))
    draws = uniform(new.keys, 0, "smoothing") if name == "smoothed" else np.ones(150)
    for j, own in enumerate(scores):
        peers, kept = known.strata == new.strata[j], set()
        for y in range(3):
            answers = [
                by_definition(
                    known.values["posterior"][chosen],
                    weights[known.outcomes[chosen]],
                    own[y],
                    weights[y],
                    draws[j],
                    options.get("delta"),
                )
                for chosen in (
                    peers & found.sides.references[found.sides.side[j]],
                    peers & (known.outcomes == y),
                )
            ]
            assert found.p[j, y] == pytest.approx(max(p for p, _ in answers))
            kept |= {y for _, stays in answers if stays}
        kept = (kept or {0, 1, 2}) | {y for y in range(3) if own[y] == own.min()}
        odds = weights * expit(-own)
        event = max(EVENTS, key=lambda y: odds[y])
        kept.add(event if chance[j] >= 0.5 else 0)
        kept.add(event if chance[j] * odds[event] / odds[EVENTS].sum() > 1 - chance[j] else 0)
        if found.sides.selected[j] and name != "low-risk end" and kept == {0}:
            kept.add(min(EVENTS, key=lambda y: own[y]))
        assert set(np.flatnonzero(found.keep[j])) == kept


def test_selective_class_is_never_empty_and_never_against_the_model():
    known = calibration([1] * 40, np.tile([5.0, -5.0], 20), np.tile([0, 1], 20))
    scores = np.array([[1.0, -1.0], [6.0, -6.0], [7.0, 6.0]])
    assert sets(known, batch([1] * 3), scores, "selective_class").keep.tolist() == [
        [True, True],
        [False, True],
        [True, True],
    ]


@pytest.mark.parametrize("method", ["guarded", "selective_class"])
def test_only_a_single_label_is_a_prediction(method):
    known = calibration([1] * 40, np.zeros(40), np.tile([0, 1], 20))
    answer = sets(known, batch([1, 1]), np.array([[1.0, -1.0], [0.0, -1.0]]), method, events=[1])
    columns = answer.columns(["well", "ill"])
    assert columns["prediction"].fillna("").tolist() == ["ill", ""]
    np.testing.assert_allclose(columns["confidence"], [20 / 21, np.nan])


def test_a_flagged_patient_who_keeps_both_labels_has_no_prediction():
    known = calibration([1] * 40, np.zeros(40), np.tile([0, 1], 20))
    answer = sets(known, batch([1]), np.array([[-2.0, 2.0]]), "guarded", events=[1])
    columns = answer.columns(["well", "ill"])
    assert columns["set"].tolist() == [["well", "ill"]]
    assert columns["size"].tolist() == [2]
    assert columns["prediction"].isna().all()
    assert np.isnan(columns["confidence"]).all()


@pytest.mark.parametrize("name", ["keep", "p", "size", "prediction"])
def test_an_answer_cannot_be_edited(name):
    known = calibration([1] * 40, np.zeros(40), np.tile([0, 1], 20))
    answer = sets(known, batch([1]), np.array([[-2.0, 2.0]]), "guarded", events=[1])
    with pytest.raises(ValueError, match="read-only"):
        getattr(answer, name)[0] = 0


def test_the_references_of_an_answer_are_those_of_its_smallest_group():
    known = calibration([1] * 40, np.zeros(40), np.repeat([0, 1], [28, 12]))
    answer = sets(known, batch([1]), np.array([[-2.0, 2.0]]), "guarded", events=[1])
    assert answer.references.tolist() == [[28, 12]]


def test_an_interval_keeps_the_guarantee_of_each_of_its_methods_taxonomies():
    class Both(Method):
        taxonomies = (Taxonomy(by_side=True), Taxonomy())

    known = calibration([0] * 20 + [1] * 20, np.arange(40.0))
    ranking = compare(known, batch([0, 1]), {"prediction": np.zeros(2)})
    # The 19th of a side's 20 scores is 18 or 38, and the 37th of all 40 is 36.
    assert Both().intervals(ranking, "residual", None).radius.tolist() == [36, 38]
