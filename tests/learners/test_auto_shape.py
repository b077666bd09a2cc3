"""`shape: auto`: its held values, its curves, its penalties and its published ratios."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import NUMERIC, TIMED, clinic, followed, saved_model, study_on
from simulated_regressions import (
    KEYS,
    cohort_of,
    follow_up,
    outcomes_of,
    regression_on,
    scorer_of,
    study_of,
)

from selcp import InputError
from selcp.evaluation.tables.coefficients import coefficients
from selcp.evaluation.tables.hazards import hazards_tables
from selcp.model.shapes import as_measurement, curve_knots, held_between
from selcp.model.training import fit
from selcp.numerics.regression import LeastSquares, LogisticLikelihood
from selcp.numerics.shrinkage import learn_penalties
from selcp.study.refusals import parse

AUTO = {"shape": "auto"}


def bent(kind, count=1500, seed=0):
    """`u` has a U-shape, `line` is straight, and `noise` does nothing."""
    rng = np.random.default_rng(seed)
    columns = dict(zip(["u", "line", "noise"], rng.normal(size=(3, count)), strict=True))
    columns["flag"] = rng.random(count) < 0.3
    linear = 0.5 * columns["u"] ** 2 + 0.5 * columns["line"] + 0.7 * columns["flag"] - 1
    return cohort_of(columns, outcomes_of(kind, linear, rng))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.arange(1, 101) * 1.2345, [6.17, 119.0]),
        (np.arange(-50, 50) / 7, [-6.58, 6.43]),
        (np.arange(1, 101) / 10, [0.5, 9.6]),
        (np.arange(1, 100) / 10, None),
        (np.append(np.zeros(100), [-4, -3, -2, -1, 1, 2, 3, 4]), None),
    ],
)
def test_a_value_is_held_at_the_fifth_from_each_end_rounded_outwards(values, expected):
    assert held_between(np.sort(values)) == expected


def test_only_ten_distinct_values_make_a_measurement_and_three_knots_a_curve():
    assert as_measurement(np.append(np.arange(90.0) % 9, np.nan)) is None
    assert len(curve_knots(as_measurement(np.arange(100.0) % 10))) == 5
    assert len(curve_knots(np.append(np.zeros(40), np.arange(1, 61)))) == 4
    assert len(curve_knots(np.append(np.zeros(70), np.arange(1, 31)))) == 3
    assert curve_knots(np.append(np.zeros(80), np.arange(1, 21))) == []


@pytest.mark.parametrize("is_number", [False, True])
def test_the_penalties_are_those_that_their_own_fit_asks_for(is_number):
    rng = np.random.default_rng(0)
    x, groups = rng.normal(size=(800, 7)), np.array([0, 0, 0, 1, 1, 2, 2])
    linear = x @ [0.6, -0.4, 0.2, 0.3, 0.1, 0.1, 0]
    y = (
        50 * outcomes_of("linear", linear, rng)
        if is_number
        else outcomes_of("logistic", linear, rng)
    )
    likelihood = LeastSquares(x, y) if is_number else LogisticLikelihood(x, y[:, None] == 1)
    found = learn_penalties(likelihood, groups)
    fitted = likelihood.minimum(found.penalty)
    design, ridge = np.column_stack([np.ones(800), x]), np.append(0, found.penalty)
    chance = 1 / (1 + np.exp(-np.clip(design @ fitted, -30, 30)))
    information = design.T * (1 if is_number else chance * (1 - chance)) @ design
    each = np.diag(np.linalg.solve(information + np.diag(ridge), information))
    own = np.array([0, 1, 2, 3, 3, 4, 4])
    df, size = np.bincount(own, each[1:]), np.bincount(own, fitted[1:] ** 2)
    straight = (size[:3] + size[:3].sum() / df[:3].sum()) / (df[:3] + 2)
    curves = (size[3:] + size[3:].sum() / df[3:].sum() / 4) / (df[3:] + 1)
    residual = ((y - design @ fitted) ** 2).sum() / (800 - each.sum()) if is_number else 1
    expected = residual / np.append(straight, curves)[own]
    np.testing.assert_allclose(found.penalty, expected, rtol=0.03)
    np.testing.assert_allclose(found.curve_df, df[3:], rtol=0.02)


def test_a_rare_strong_predictor_stands_while_the_noise_around_it_shrinks():
    """One penalty for all 31 terms would keep the same share of each."""
    kept = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        columns = {f"noise{number}": rng.normal(size=600) for number in range(30)}
        columns["rare"] = np.arange(600) < 18
        cohort = cohort_of(columns, outcomes_of("logistic", 2.5 * columns["rare"] - 2, rng))
        shaped, plain = (
            np.array(scorer_of(study_of("logistic", **one), cohort).predictor.coefficients)[1:32, 1]
            for one in (AUTO, {})
        )
        kept.append([np.abs(shaped[:30]).sum() / np.abs(plain[:30]).sum(), shaped[30] / plain[30]])
    of_noise, of_rare = np.mean(kept, axis=0)
    assert of_rare > 0.6 and of_rare > 1.5 * of_noise


@pytest.mark.parametrize("kind", KEYS)
def test_only_the_curved_feature_is_called_curved_and_the_rest_keep_a_ratio(kind):
    cohort = bent(kind, 6000)
    regression = regression_on(study_of(kind, **AUTO), cohort)
    table = coefficients(regression).set_index("term")
    assert set(table.query("curved")["feature"]) == {"u"}
    assert "refit" in table["interval"].iloc[0]
    scale = (lambda ends: ends) if kind == "linear" else np.log
    for term, truth in {"line": 0.5, "flag": 0.7, "noise": 0}.items():
        low, high = scale(table.loc[term, ["ci_low", "ci_high"]].to_numpy(float))
        assert low - 0.03 < truth < high + 0.03
    low, high = np.quantile(cohort["u"], [0.25, 0.75])
    quartiles = table.loc[f"u of {high:.4g}"]
    assert quartiles["against"] == f"{low:.4g}" and quartiles["ci_low"] < quartiles["ci_high"]
    terms = regression.typical_terms("u", np.array([-1.5, 0, 1.5]))
    effects = terms @ (regression.own_scale @ regression.formulas[0].coefficients)[1:]
    # A spline is straight in its tails, so the nearest one to the parabola is steeper within.
    design = np.column_stack([regression.encoder.raw(cohort), np.ones(len(cohort))])
    nearest = terms @ np.linalg.lstsq(design, 0.5 * cohort["u"] ** 2)[0][:-1]
    assert effects - effects[1] == pytest.approx(nearest - nearest[1], abs=0.3)


def test_a_straight_truth_drops_most_curves_from_the_saved_encoder():
    kept = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        columns = dict(zip("abcd", rng.normal(size=(4, 1000)), strict=True))
        cohort = cohort_of(columns, outcomes_of("logistic", columns["a"], rng))
        scorer = scorer_of(study_of("logistic", **AUTO), cohort)
        assert len(scorer.encoder.terms) == 4 + 3 * len(scorer.encoder.curves)
        assert list(scorer.predictor.kept_curves) == [
            df >= 0.5 for df in scorer.predictor.curve_df[0]
        ]
        kept.append(len(scorer.encoder.curves))
    assert np.mean(kept) < 1.5


def test_each_cause_has_its_own_curve_and_its_own_test_of_hazards():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 2000))
    ends = rng.exponential([np.full(2000, 3), np.exp(-0.5 * a**2), np.exp(-0.5 * b**2)])
    cohort = cohort_of({"a": a, "b": b}, follow_up(ends.min(axis=0), ends.argmin(axis=0)))
    study = study_of("cox", **AUTO)
    (of_a, of_b), (other_a, other_b) = scorer_of(study, cohort).predictor.curve_df
    assert of_a > of_b + 0.5 and other_b > other_a + 0.5
    tests = hazards_tables(regression_on(study, cohort), np.ones(2000, dtype=bool))[0]
    assert tests["df"].tolist() == [4, 4, 8] * 2


@pytest.mark.parametrize(("factor", "shift"), [(1000, 0), (0.001, 0), (9 / 5, 32)])
def test_the_outcomes_unit_changes_nothing(factor, shift):
    cohort, study = bent("linear", 200), study_of("linear", **AUTO)
    other = replace(cohort, outcomes=factor * cohort.outcomes + shift)
    first, second = (scorer_of(study, one).score(one).risk for one in (cohort, other))
    np.testing.assert_allclose((second - shift) / factor, first, atol=1e-7)


def test_a_value_past_the_limits_gets_the_risk_of_the_limit(tmp_path):
    study, cohort, _ = study_on(clinic(), tmp_path, model=AUTO)
    model, answers, fitted = saved_model(study, cohort, tmp_path / "model")
    np.testing.assert_array_equal(
        model.predict(clinic()[fitted.split.test])["risk"], answers["risk"]
    )
    high = fitted.model.scorer.encoder.limits["age"][1]
    risks = model.predict(clinic()[:1].loc[[0] * 3].assign(age=[high - 1, high, high + 5]))["risk"]
    assert risks.iloc[0] < risks.iloc[1] == risks.iloc[2]


def test_copies_of_a_patient_are_no_evidence_of_a_curve():
    cohort = bent("logistic", 150)
    each = np.repeat(np.arange(150), 8)
    visits = cohort_of({name: v[each] for name, v in cohort.values.items()}, cohort.outcomes[each])
    visits = replace(visits, ids=each.astype(str).astype(object))
    study = study_of("logistic", **AUTO)
    once = scorer_of(study, cohort).score(cohort).risk
    repeated = scorer_of(study, visits, np.arange(1200) % 8 == 0).score(cohort).risk
    np.testing.assert_allclose(repeated, once, atol=0.005)


@pytest.mark.parametrize("data", [{}, NUMERIC, TIMED, {"outcome": "stage", "event": "late"}])
def test_nothing_of_a_test_patient_reaches_the_model_or_its_references(tmp_path, data):
    frame, found = followed(400).assign(part=np.resize(["a", "a", "a", "b"], 400)), []
    spoilt = frame.copy()
    spoilt.loc[frame["part"] == "b", "age":"died"] = followed(400, 1).loc[:, "age":"died"]
    split = {"column": "part", "holdout": ["b"], "folds": 5}
    for rows in (frame, spoilt):
        study, cohort, _ = study_on(rows, tmp_path, data=data, model=AUTO, split=split)
        found.append(fit(study, cohort, 0).model)
    assert found[0].scorer == found[1].scorer
    np.testing.assert_array_equal(found[0].references.risk, found[1].references.risk)


def test_a_penalty_cannot_be_given_too_and_the_settings_can_be_read_back(tmp_path):
    with pytest.raises(InputError, match="chooses its own penalties; remove penalty"):
        study_of("logistic", penalty=1, **AUTO)
    study = study_on(clinic(), tmp_path, model=AUTO)[0]
    assert parse(study.model_dump(mode="json")).model == study.model


@pytest.mark.parametrize("count", [4, 12, 30])
@pytest.mark.parametrize("kind", KEYS)
def test_a_tiny_or_degenerate_cohort_still_gets_finite_risks(kind, count):
    x = np.arange(count, dtype=float)
    y = {"logistic": 1 * (x >= count / 2), "linear": 2 * x, "cox": follow_up(x + 1, x * 0 + 1)}[
        kind
    ]
    cohort = cohort_of({"x": x, "copy": x, "constant": 0 * x}, y)
    study = study_of(kind, **AUTO)
    assert np.isfinite(scorer_of(study, cohort).score(cohort).risk).all()
    assert len(coefficients(regression_on(study, cohort)))


def test_the_published_ratio_is_that_of_the_default_penalty_and_not_the_shrunken_one():
    rng = np.random.default_rng(0)
    columns = {f"x{number}": rng.random(200) < 0.4 for number in range(10)}
    cohort = cohort_of(columns, outcomes_of("logistic", columns["x0"] - 1.0, rng))
    shaped, plain = (regression_on(study_of("logistic", **one), cohort) for one in (AUTO, {}))
    columns = ["coefficient", "ci_low", "ci_high"]
    np.testing.assert_allclose(*(coefficients(one)[columns] for one in (shaped, plain)), 1e-5)
    shrunken, whole = (np.abs(one.formulas[0].coefficients[1:]).sum() for one in (shaped, plain))
    assert shrunken < 0.8 * whole


@pytest.mark.parametrize("kind", KEYS)
def test_the_predictor_keeps_each_inputs_penalty_and_no_single_one(kind):
    regression = regression_on(study := study_of(kind, **AUTO), cohort := bent(kind, 300))
    scorer = scorer_of(study, cohort)
    assert np.shape(scorer.predictor.input_penalties) == (1, len(scorer.encoder.names))
    assert scorer.predictor.ridge_penalties == []
    assert set(coefficients(regression)["penalty"]) == {study.model.penalty}
