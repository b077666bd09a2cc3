"""A reader with tables/formula and tables/baseline_hazard, and nothing else, gets every risk."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, TIMED, followed, followed_with_gaps, study_on

from selcp.evaluation.regression import FittedRegression
from selcp.evaluation.tables.coefficients import coefficients
from selcp.evaluation.tables.effects import effects_table
from selcp.evaluation.tables.formula import baseline_hazard_table, formula_table
from selcp.model.training import fit
from selcp.report.modelling import is_whole

FRAME = followed_with_gaps(500, marker=11, age=17, site=13)
FRAME["days"] = FRAME["days"].mask(FRAME.index % 40 == 0, 0)
DATA = {"features": ["age", "marker", "sex", "site"], "missing": "indicate"}
SHAPES = {
    "log": ["marker"],
    "splines": ["age", "marker"],
    "interactions": [["marker", "site"], ["sex", "site"], ["age", "marker"]],
}
COMPETING = TIMED | {"outcome": "ending", "censored": ["none"]}
STAGES = {"outcome": "stage", "event": ["late", "early"]}
STUDIES = {
    "two classes": ({}, {"model": SHAPES}),
    "a tuned penalty": ({}, {"model": SHAPES | {"penalty": "cv"}}),
    "a chosen baseline": ({"baseline": {"site": "west"}, "missing": "median"}, {}),
    "several classes": (STAGES, {"model": SHAPES}),
    "components": ({}, {"pca": {"components": 3}, "model": {"log": ["marker"]}}),
    "a separate risk": (STAGES, {"risk": {}, "model": {"kind": "kde", "bandwidth": 1}}),
    "a published risk": ({}, {"risk": {"intercept": -6, "coefficients": {"age": 0.1}}}),
    "a number": (NUMERIC, {"model": SHAPES}),
    "a time": (TIMED, {"model": SHAPES}),
    "a time on components": (TIMED, {"pca": {"components": 2}}),
    "competing events": (COMPETING, {"model": SHAPES}),
    "automatic shapes": (STAGES, {"model": {"shape": "auto"}}),
    "automatic and given shapes": ({}, {"model": SHAPES | {"shape": "auto", "splines": ["age"]}}),
    "automatic shapes of a number": (NUMERIC, {"model": {"shape": "auto", "log": ["marker"]}}),
    "automatic shapes of two causes": (COMPETING, {"model": {"shape": "auto"}}),
}


def fitted_on(frame, folder, data, blocks):
    study, cohort, _ = study_on(frame, folder, data=DATA | data, **blocks)
    return study, cohort, fit(study, cohort, 0)


def term_values(rows, frame):
    """By the words of each definition. A withheld one has no value."""
    filled, values = frame.copy(), {}
    for row in rows[rows["fill"] != ""].itertuples():
        name = re.fullmatch(r"(?:log\()?(\w+)(?:\)|=.*)?", row.term)[1]
        filled[name] = filled[name].fillna(row.fill if "=" in row.term else float(row.fill))
    columns = dict(filled.items()) | {"min": np.minimum, "max": np.maximum}
    for term, words, knots in rows[["term", "definition", "knots"]].to_numpy():
        if found := re.fullmatch(r"(.*), where x is (?:the term )?(.*)", words):
            known = {f"k{n}": float(knot) for n, knot in enumerate(knots.split(", "), 1)}
            known |= {"x": values[found[2]], "max": np.maximum}
            values[term] = eval(found[1].replace("^", "**"), known)
        elif found := re.fullmatch(r"(?:the term )?(.*) times (?:the term )?(.*)", words):
            values[term] = values[found[1]] * values[found[2]]
        elif found := re.fullmatch(r"1 if (\w+) is (\w+), else 0", words):
            is_so = (
                frame[found[1]].isna() if found[2] == "missing" else filled[found[1]] == found[2]
            )
            values[term] = is_so * 1.0
        elif found := re.fullmatch(r"the natural logarithm of (.*)", words):
            values[term] = np.log(eval(found[1], columns))
        elif not words.startswith("withheld"):
            values[term] = pd.Series(eval(words, columns), frame.index)
    return values


def by_hand(formula, frame, hazards=None):
    """The risk, as the report tells its reader."""
    formula = formula[formula["scale"] != "log odds of the chance"]
    sums, is_event = {}, formula.groupby("outcome", sort=False)["is_event"].first()
    for outcome, rows in formula.groupby("outcome", sort=False):
        values, given = term_values(rows, frame), rows.dropna(subset="coefficient")
        sums[outcome] = sum(values[row.term] * row.coefficient for row in given.itertuples())
    sums, scale = pd.DataFrame(sums), formula["scale"].iloc[0]
    if scale == "prediction":
        return sums.iloc[:, 0]
    if scale == "log odds":
        return np.exp(sums).loc[:, is_event].sum(axis=1) / (1 + np.exp(sums).sum(axis=1))
    steps = hazards.pivot(index="time", columns="outcome", values="cumulative_hazard")
    risk, free = 0, 1
    for _, rises in steps.diff().fillna(steps).iterrows():
        if rises.any():
            each = np.exp(sums) * rises
            either = each.sum(axis=1)
            risk += free * (1 - np.exp(-either)) * each["event"] / either
            free *= np.exp(-either)
    return risk


@pytest.mark.parametrize("name", STUDIES)
def test_the_tables_alone_give_every_patients_risk(tmp_path, name):
    _, cohort, fitted = fitted_on(FRAME, tmp_path, *STUDIES[name])
    scorer = fitted.model.scorer
    formula = formula_table(scorer, cohort, imputes=True, whole=False)
    hazards = baseline_hazard_table(scorer, cohort) if "time" in STUDIES[name][0] else None
    assert is_whole({"formula": formula})
    np.testing.assert_allclose(by_hand(formula, FRAME, hazards), fitted.scored.risk, atol=2e-8)


def test_under_multiple_imputation_the_formula_serves_complete_patients_alone(tmp_path):
    _, cohort, fitted = fitted_on(FRAME, tmp_path, {"missing": "impute"}, {"model": SHAPES})
    formula, whole = formula_table(fitted.model.scorer, cohort, True, False), ~fitted.scored.has_gap
    assert set(formula["fill"]) == {""}
    np.testing.assert_allclose(by_hand(formula, FRAME[whole]), fitted.scored.risk[whole], atol=2e-8)


def test_a_model_that_does_not_impute_offers_no_fill_in(tmp_path):
    _, cohort, fitted = fitted_on(FRAME.dropna(), tmp_path, {"missing": "drop"}, {})
    assert set(formula_table(fitted.model.scorer, cohort, False, False)["fill"]) == {""}


@pytest.mark.parametrize("baseline", ["east", "Unheard"])
def test_a_rare_category_is_withheld_in_plain_sight(tmp_path, baseline):
    frame = FRAME.assign(
        site=FRAME["site"].mask(FRAME.index.isin([1, 2, 3, 4]), "Unheard"),
        age=followed(500)["age"].mask(FRAME.index.isin([5, 6, 7, 8])),
    )
    blocks = {"model": {"interactions": [["marker", "site"]]}, "split": {"test": 0, "folds": 5}}
    study, cohort, fitted = fitted_on(frame, tmp_path, {"baseline": {"site": baseline}}, blocks)
    scorer, regression = (
        fitted.model.scorer,
        FittedRegression.of(study, fitted.scored, fitted.split),
    )
    shown, whole = (formula_table(scorer, cohort, True, whole) for whole in (False, True))
    for table in (shown, coefficients(regression), effects_table(regression)):
        assert "Unheard" not in table.to_csv()
    withheld = shown.loc[shown["coefficient"].isna(), "term"]
    assert {"site=(rare)", "age missing"} <= set(withheld) and not is_whole({"formula": shown})
    risk = scorer.score(cohort).risk
    np.testing.assert_allclose(by_hand(shown, frame)[9:], risk[9:], atol=2e-8)
    np.testing.assert_allclose(by_hand(whole, frame), risk, atol=2e-8)
