"""No ratio is given that the training patients do not determine."""

import numpy as np
import pytest
from helpers import NUMERIC, TIMED, followed, study_on
from scipy.optimize import linprog

from selcp.evaluation.regression import FittedRegression
from selcp.evaluation.tables.coefficients import coefficients
from selcp.evaluation.tables.effects import effects_table
from selcp.model.training import fit
from selcp.numerics import newton
from selcp.numerics.arrays import with_intercept
from selcp.numerics.inference import infer
from selcp.numerics.regression import LogisticLikelihood
from selcp.report.modelling import cautions

FRAME = followed(500)
ILL, RELAPSED, EVERY_NINTH = (
    FRAME["outcome"] == "ill",
    FRAME["status"] == "relapse",
    FRAME.index % 9 == 0,
)
NOISE = np.random.default_rng(0).random(500)


def regression_with(folder, extra, data=None, **blocks):
    data = {"features": ["age", "marker", "sex", "extra"]} | (data or {})
    study, cohort, _ = study_on(FRAME.assign(extra=extra), folder, data=data, **blocks)
    fitted = fit(study, cohort, 0)
    return FittedRegression.of(study, fitted.scored, fitted.split)


def without_ratio(table):
    terms = table[table["feature"] != ""]
    assert terms["ci_low"].isna().equals(terms["fault"] != "")
    assert terms.loc[terms["fault"] != "", "ratio"].isna().all()
    return dict(terms.loc[terms["fault"] != "", ["term", "fault"]].to_numpy())


@pytest.mark.parametrize(
    ("spared", "data", "blocks"),
    [
        (~ILL, {}, {}),
        (~ILL, {}, {"model": {"penalty": 1e-6}}),
        (~ILL, {}, {"model": {"penalty": "cv"}}),
        (~ILL, {}, {"risk": {}}),
        (~RELAPSED, TIMED, {}),
        (~RELAPSED, TIMED, {"model": {"penalty": 1e-6}}),
    ],
)
def test_a_category_with_no_event_is_named_and_the_rest_keep_ratios(tmp_path, spared, data, blocks):
    extra = np.where(spared & EVERY_NINTH, "spared", np.where(NOISE < 0.5, "a", "b"))
    regression = regression_with(tmp_path, extra, data, **blocks)
    table = coefficients(regression)
    assert without_ratio(table) == {"extra=spared": "separation"}
    [caution] = cautions({"coefficients": table})
    assert caution.startswith("Separation by “extra”:")
    effects = effects_table(regression)
    assert effects.loc[effects["value"].isna(), "level"].tolist() == ["spared"]


def test_a_baseline_with_no_event_leaves_no_ratio_against_it(tmp_path):
    extra = np.where(~ILL & EVERY_NINTH, "a", np.where(NOISE < 0.5, "b", "c"))
    found = without_ratio(coefficients(regression_with(tmp_path, extra)))
    assert found == {"extra=b": "separation", "extra=c": "separation"}


def test_among_several_classes_only_the_separated_one_loses_its_ratio(tmp_path):
    extra = 1 * ((FRAME["stage"] != "late") & EVERY_NINTH)
    table = coefficients(regression_with(tmp_path, extra, {"outcome": "stage", "event": "late"}))
    faulty = table.loc[table["fault"] != "", ["term", "outcome"]]
    assert faulty.to_numpy().tolist() == [["extra", "late against early"]]


@pytest.mark.parametrize(("extra", "data"), [(ILL + NOISE, {}), (-FRAME["days"], TIMED)])
def test_a_feature_that_gives_the_outcome_away_is_the_one_named(tmp_path, extra, data):
    table = coefficients(regression_with(tmp_path, extra + NOISE / 1000, data))
    assert without_ratio(table)["extra"] == "separation"
    assert cautions({"coefficients": table})[0].startswith("Separation by “extra”:")


@pytest.mark.parametrize("data", [{}, TIMED, NUMERIC, {"outcome": "stage", "event": "late"}])
def test_a_strong_or_skewed_feature_is_no_fault(tmp_path, data):
    extra = np.exp(4 * NOISE + 2 * ILL + 2 * RELAPSED)
    table = coefficients(regression_with(tmp_path, extra, data, model={"splines": ["extra"]}))
    assert not table["fault"].any() and not cautions({"coefficients": table})


@pytest.mark.parametrize("data", [{}, TIMED, NUMERIC])
def test_an_interaction_that_nobody_has_gets_no_ratio(tmp_path, data):
    extra = 1 * ((FRAME["sex"] == "female") & (NOISE < 0.5))
    model = {"interactions": [["extra", "sex"]]}
    found = without_ratio(coefficients(regression_with(tmp_path, extra, data, model=model)))
    assert found == {"extra × sex=male": "collinearity"}


@pytest.mark.parametrize("data", [{}, TIMED])
def test_a_fit_that_was_cut_short_says_so(tmp_path, monkeypatch, data):
    study, cohort, _ = study_on(FRAME, tmp_path, data=data)
    with monkeypatch.context() as patch:
        patch.setattr(newton, "MOST_STEPS", 1)
        fitted = fit(study, cohort, 0)
    table = coefficients(FittedRegression.of(study, fitted.scored, fitted.split))
    assert set(without_ratio(table).values()) == {"no convergence"}
    assert "did not converge" in cautions({"coefficients": table})[0]


def test_the_coefficients_without_a_ratio_are_those_that_linear_programming_finds():
    rng, separated = np.random.default_rng(1), 0
    for _ in range(40):
        x = np.column_stack([rng.normal(size=30), rng.random((30, 3)) < 0.2])
        y = rng.logistic(size=30) < 2 * x[:, 0]
        if np.linalg.matrix_rank(with_intercept(x)) < 5:
            continue
        x = (x - x.mean(axis=0)) / x.std(axis=0)
        likelihood = LogisticLikelihood(x, y[:, None])
        found = infer(likelihood, newton.fit_ridge(likelihood, 1).coefficients, 1, np.arange(30))
        # A coefficient is infinite if it can move without any patient's fit getting worse.
        worse = with_intercept(x) * np.where(y, -1, 1)[:, None]
        moves = [
            any(
                linprog(way, worse, np.zeros(30), bounds=(-1, 1)).fun < -1e-7 for way in (one, -one)
            )
            for one in np.eye(5)[1:]
        ]
        withheld = found.faults(np.eye(5)[1:]) != ""
        assert withheld[moves].all()
        if (withheld > moves).any():  # it is finite, but all but separated
            variances = np.diag(np.linalg.inv(likelihood.derivatives(found.unpenalised)[1]))
            assert (variances[1:][withheld] > 100**2).all()
        separated += any(moves)
    assert 5 < separated < 35
