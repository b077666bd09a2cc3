from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from chance import MODELS, distances
from closed_test_oracle import closed_test
from helpers import batch, calibration, compare
from scipy.special import expit
from scipy.stats import chi2

from selcp import TopK
from selcp.conformal.chance import ChanceCurve
from selcp.conformal.closed_test import AT_FIVE_PERCENT, AT_ONE_PERCENT, ChanceMap
from selcp.conformal.scores import class_scores
from selcp.numerics.logits import log_of

TRUTHS = {
    "sound": lambda z: z,
    "a little high": lambda z: z - 0.25,
    "high": lambda z: z - 1,
    "extreme": lambda z: z / 2,
    "bent": lambda z: np.where(z < 0, z / 5, 2 * z),
    "backwards": lambda z: -z,
    "humped": lambda z: 1 - np.abs(z),
    "separated": lambda z: 99 * z,
}
NEW = np.append(np.linspace(0, 1, 41), [1e-6, 1 - 1e-6])


def patients(truth, count, digits):
    rng = np.random.default_rng([count, digits])
    z = rng.normal(-0.5, 1.8, count)
    return expit(z).round(digits), rng.random(count) < expit(TRUTHS[truth](z)), rng


def test_the_closed_test_equals_its_oracle():
    steps = []
    for truth, count, digits, is_weighted in product(TRUTHS, [12, 150, 900], [8, 1, 0], [0, 1]):
        known, is_event, rng = patients(truth, count, digits)
        weights = 0.1 + rng.exponential(size=count) if is_weighted else np.ones(count)
        if digits == 0:  # a score with two values
            known = 0.2 + 0.4 * known
        found = ChanceMap.fit(known, is_event, weights)
        step, *expected = closed_test(known, is_event, weights, NEW)
        assert found.step == step
        np.testing.assert_allclose([found.chance(NEW), *found.interval(NEW)], expected, atol=2e-5)
        steps.append(step)
    assert min(map(steps.count, ["none", "intercept", "slope", "bends"])) >= 10


def test_the_critical_values_are_chi_squareds():
    assert list(AT_ONE_PERCENT[1:]) == pytest.approx(chi2.isf(0.01, [1, 2, 3, 4]))
    assert pytest.approx(chi2.isf(0.05, 1)) == AT_FIVE_PERCENT


@pytest.mark.parametrize("known", [[0.0] * 9, [1.0] * 9, [0.0] * 5 + [1.0] * 4, [0.3]])
def test_a_degenerate_model_still_gives_a_rising_chance_inside_its_interval(known):
    found = ChanceMap.fit(np.array(known), np.arange(len(known)) % 3 == 0, np.ones(len(known)))
    grid = np.linspace(0, 1, 101)
    (low, high), chance = found.interval(grid), found.chance(grid)
    assert (
        (np.diff([low, chance, high]) >= -1e-12).all()
        and (low <= chance).all()
        and (chance <= high).all()
    )


def test_a_forests_zero_is_no_certainty():
    known = np.append(np.zeros(500), np.linspace(0.01, 0.99, 500))
    is_event = np.random.default_rng(0).random(1000) < np.maximum(known, 0.05)
    assert 0.025 < ChanceMap.fit(known, is_event, np.ones(1000)).chance(np.zeros(1)) < 0.08


def two_classes(own):
    return class_scores(log_of(np.column_stack([1 - own, own])))


@pytest.mark.parametrize("weights", [None, np.array([1.0, 3.0])])
@pytest.mark.parametrize(("knows_more", "rule"), [(False, None), (True, None), (True, TopK(1))])
def test_the_sides_are_kept_apart_only_where_a_fixed_rule_knows_more(weights, knows_more, rule):
    risk, is_event, rng = patients("high", 400, 3)
    own, known = np.array([0.3, 0.7]), calibration(risk, labels=is_event * 1)
    known = replace(known, risk=rng.random(400)) if knows_more else known
    sides = [known.risk >= 0.5, known.risk < 0.5] if knows_more and not rule else [risk >= 0] * 2
    found = compare(known, batch([0.9, 0.1]), two_classes(own), rule, [1], weights).chance
    for j, side in enumerate(sides):
        expected = np.ravel(
            closed_test(risk[side], is_event[side], np.ones(side.sum()), own[[j]])[1:]
        )
        expected = expected if weights is None else 3 * expected / (3 * expected + 1 - expected)
        assert [values[j] for values in found] == pytest.approx(expected, abs=1e-5)


def test_with_no_calibration_patient_the_chance_is_the_models_own():
    assert np.ravel(ChanceCurve([]).at(np.array([0.3]))).tolist() == [0.3, 0, 1]


def test_a_curve_is_turned_back_to_the_last_probability_that_allows_a_call():
    risk, is_event, _ = patients("extreme", 900, 8)
    curve = ChanceCurve.of(calibration(risk, labels=is_event * 1), risk >= 0, [1], None)
    inside, outside = curve.at(curve.last_at_most(0.2) + np.array([0, 1e-8])).value
    assert inside <= 0.2 < outside
    outside, inside = curve.at(curve.first_at_least(0.7) - np.array([1e-8, 0])).value
    assert outside < 0.7 <= inside
    assert np.isnan([curve.last_at_most(1e-6), curve.first_at_least(1 - 1e-6)]).all()


@pytest.mark.parametrize("kind", ["two classes", "a time", "four classes"])
def test_a_sound_model_is_left_alone_and_a_wrong_one_is_corrected(kind):
    sound, wrong = (distances(kind, MODELS[name], 1000, 10) for name in ("sound", "too high"))
    assert sound.corrected < 1 and wrong.corrected < wrong.as_it_is / 4
