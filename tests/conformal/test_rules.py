import math
from dataclasses import replace
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from helpers import batch, calibration, intervals
from hypothesis import given
from hypothesis import strategies as st

from selcp import Sensitivity, Threshold, Tiers, TopK, TopShare
from selcp.conformal import rules
from selcp.conformal.references import assign_sides
from selcp.numerics.draws import distinct, uniform

RULES = [
    Threshold(2),
    Tiers((1, 3)),
    TopK(1),
    TopK(3),
    *(TopShare(share, of) for share in (0.3, 1) for of in ("calibration", "test", "pooled")),
]


def side_by_definition(rule, known, new, patient):
    """From the rule's plain meaning. A patient is (signed risk, tie-break)."""
    if isinstance(rule, Threshold):
        return int(patient[0] >= rule.sign * rule.value)
    if isinstance(rule, Tiers):
        return sum(patient[0] >= rule.sign * cut for cut in rule.cuts)
    if isinstance(rule, TopK):
        return int(sum(other > patient for other in new) < rule.k)
    other_classes = {"calibration": known, "test": new, "pooled": known + new}[rule.of]
    k = math.ceil(Fraction(str(rule.share)) * len(other_classes))
    return int(sum(other > patient for other in other_classes) < k)


def risks(most):
    tied, untied = st.integers(0, 4), st.floats(0, 4)
    return st.lists(tied, min_size=1, max_size=most) | st.lists(untied, min_size=1, max_size=most)


@pytest.mark.parametrize("end", ["high", "low"])
@pytest.mark.parametrize("rule", RULES, ids=str)
@given(known_risk=risks(9), new_risk=risks(6))
def test_references_are_those_of_brute_force_swapping(rule, end, known_risk, new_risk):
    rule, references, patients = replace(rule, end=end), calibration(known_risk), batch(new_risk)
    keys = distinct(patients.keys) if rule.basis == "batch" else patients.keys
    known = list(zip(rule.sign * references.risk, references.tie_break, strict=True))
    new = list(zip(rule.sign * patients.risk, uniform(keys, 0, "batch"), strict=True))
    sides = assign_sides(rule, references, patients, 0)
    for j, patient in enumerate(new):
        side = side_by_definition(rule, known, new, patient)
        swapped = [
            side_by_definition(
                rule,
                [*known[:i], patient, *known[i + 1 :]],
                [*new[:j], other, *new[j + 1 :]],
                other,
            )
            for i, other in enumerate(known)
        ]
        assert sides.side[j] == side
        assert sides.references[side].tolist() == [other == side for other in swapped]


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_coverage_over_every_ordering_of_a_tiny_cohort_is_what_theory_says(rule):
    risk, residual = np.array([0.5, 1.5, 2.5, 2.7, 3.5, 3.7]), np.array([1.0, 3, 2, 6, 5, 9])
    covered, expected, patients = np.zeros(3), np.zeros(3), np.zeros(3)
    for order in map(np.array, permutations(range(6))):
        known, new = order[:4], order[4:]
        answer = intervals(calibration(risk[known], residual[known]), batch(risk[new]), rule, 0.4)
        side, slots = answer.sides.side[0], answer.fewest_references[0] + 1
        patients[side] += 1
        covered[side] += answer.covers(residual[new])[0]
        expected[side] += math.ceil(Fraction(3, 5) * slots) / slots
    np.testing.assert_allclose(covered, expected)
    assert (covered >= 0.6 * patients - 1e-9).all()


@pytest.mark.parametrize("k", [1, 20, 99, 150])
def test_top_k_is_exact_when_every_patient_is_identical(k):
    sides = assign_sides(TopK(k), calibration([4] * 30), batch([4] * 100, keys=[7] * 100), 1)
    assert sides.selected.sum() == min(k, 100)


def test_learnt_rules_take_the_strictest_threshold_that_reaches_the_share():
    risk = np.arange(100.0)
    assert TopShare(0.07).learn(risk, None) == Threshold(93)  # 0.07 * 100 > 7 in floats
    assert TopShare(0.07, end="low").learn(risk, None) == Threshold(6, end="low")
    assert Sensitivity(0.9).learn(risk, risk % 10 == 0) == Threshold(10)


def test_a_subclass_leaves_its_parent_registered(monkeypatch):
    monkeypatch.setattr(rules, "RULES", dict(rules.RULES))

    class OurThreshold(Threshold):
        pass

    assert type(rules.rule_from({"rule": "threshold"})) is Threshold
    assert type(rules.rule_from(OurThreshold(0.2).settings())) is OurThreshold
