import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, clinic, settings, study_on
from scipy.stats import betabinom
from verdicts import CASES, rates

import selcp
from selcp.cli.main import main
from selcp.conformal.methods import METHODS
from selcp.evaluation.guarantees import judged
from selcp.evaluation.tables.guarantees import study_groups
from selcp.evaluation.verdict import Performance, Verdict, call_answers
from selcp.metrics import Estimate
from selcp.monitoring.drift import summaries_by_outcome
from selcp.outcomes.classes import Classes
from selcp.report.check_page import check_summary
from selcp.report.check_words import CheckWords
from selcp.report.reasons import Reasons
from selcp.report.verdict import VerdictWords


def measured(events=100, **limits):
    names = {"auroc": "AUROC", "r2": "signed r²", "ratio": "O:E", "slope": "calibration slope"}
    names |= {"offset": "mean error", "error": "root mean squared error"}
    estimates = {names[key]: Estimate(np.mean(ends), *ends) for key, ends in limits.items()}
    return Performance(estimates, 400, events)


@pytest.mark.parametrize(
    ("performance", "answer"),
    [
        (measured(auroc=(0.52, 0.59)), "no"),
        (measured(auroc=(0.49, 0.69)), "no"),
        (measured(auroc=(0.49, 0.71)), "unclear"),
        (measured(auroc=(0.51, 0.61)), "yes"),
        (measured(6, auroc=(0.2, 0.4)), "unclear"),
        (measured(394, auroc=(0.8, 0.9)), "unclear"),
        (measured(None, r2=(0.01, 0.04)), "no"),
        (measured(None, r2=(-0.1, 0.19)), "no"),
        (measured(None, r2=(0.01, 0.06)), "yes"),
    ],
)
def test_discrimination(performance, answer):
    assert performance.discrimination == answer


@pytest.mark.parametrize(
    ("performance", "answer"),
    [
        (measured(ratio=(0.81, 1.24), slope=(0.3, 0.71)), "unclear"),
        (measured(ratio=(0.81, 1.24), slope=(0.4, 1.1)), "yes"),
        (measured(None, slope=(0.9, 1.1), offset=(-0.2, 0.2), error=(1, 1)), "yes"),
        (measured(None, slope=(0.9, 1.1), offset=(0.1, 0.3), error=(1, 1)), "unclear"),
        (measured(None, slope=(0.9, 1.1), offset=(-0.4, -0.26), error=(1, 1)), "no"),
        (measured(ratio=(0.81, 1.24), slope=(0.3, 0.69)), "no"),
        (measured(ratio=(0.79, 1.1), slope=(0.9, 1.1)), "unclear"),
        (measured(ratio=(1.26, 2), slope=(0.9, 1.1)), "no"),
        (measured(0, ratio=(0, 0.3)), "no"),
        (measured(None, slope=(0.71, 1.39)), "yes"),
        (measured(None, slope=(1.41, 2)), "no"),
        (measured(auroc=(0.8, 0.9)), "unclear"),
    ],
)
def test_calibration(performance, answer):
    assert performance.calibration == answer


def test_a_study_allows_for_its_groups_and_for_its_calibration_sets():
    classes = [f"c{number}" for number in range(20)]
    table = pd.DataFrame({"level": classes, "group": classes, "covered": [29] + [38] * 19}).assign(
        side="all", by="label", n=40, effective_n=40, ci_low=0.5, ci_high=0.85
    )
    table["coverage"] = table["covered"] / 40
    references = pd.DataFrame({"label": classes}).assign(
        method="class_conditional", side="", subgroup="", references=59
    )

    def first(rows, calibration_sets):
        method, outcome = METHODS["class_conditional"], Classes(classes, [0])
        groups = study_groups(rows, references, calibration_sets, method, outcome, [], [])
        return judged(groups, 0.1).iloc[0]

    assert first(table, 1)["p_value"] == pytest.approx(betabinom.cdf(29, 40, 54, 6), rel=1e-3)
    assert first(table, 1)["verdict"] == "too few patients to tell"
    assert first(table[:1], 1)["verdict"] == first(table, 200)["verdict"] == "fails"


@pytest.mark.parametrize("name", [name for name in CASES if "20 classes" not in name])
def test_a_short_run_of_the_simulations(name):
    for title, rate, least, most in rates(name, 3):
        assert least - 0.5 < rate < most + 0.5, title


@pytest.fixture(scope="module")
def model():
    return selcp.fit(clinic(1500), settings(selection={"rule": "threshold", "value": 0.2}))


@pytest.fixture(scope="module")
def later():
    return clinic(1500, 7).drop(columns="id")


def test_a_check_of_a_model_that_overpredicts_exits_with_3(model, later, tmp_path, capsys):
    rarer = later[(later["outcome"] == "well") | (later.index % 5 == 0)]
    model.save(tmp_path / "biopsy")
    rarer.to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(SystemExit, match=r"^3$"):
        main(
            [
                "check",
                *(str(tmp_path / name) for name in ("biopsy", "new.csv")),
                "-o",
                str(tmp_path / "out"),
            ]
        )
    first = pd.read_csv(tmp_path / "out/tables/verdict.csv").iloc[0]
    printed = capsys.readouterr().out
    assert first.tolist()[:2] == ["calibration", "no"]
    assert printed.startswith("Check of biopsy") and first["text"] in printed
    assert "too high" in first["text"] and "selcp recalibrate" in printed and "--update=" in printed
    assert "risk of “ill” of 20% or more" in (tmp_path / "out/report.html").read_text()
    assert not model.check(rarer).drift_by_outcome["shifted"].any()


def test_a_lost_ranking_is_not_sent_to_recalibration_and_its_harm_is_counted(model, later):
    shuffled = later.assign(outcome=np.roll(later["outcome"], 1))
    check = model.check(shuffled)
    printed, ill = (
        check_summary(check),
        model.predict(shuffled)["set"][shuffled["outcome"] == "ill"],
    )
    assert "model.recalibrate" not in printed and "fault in the data" in printed
    told_well = sum(list(answer) == ["well"] for answer in ill)
    assert f"{told_well} of {len(ill)} patients who are truly “ill” were told “well”" in printed
    assert "age among patients who are truly “ill” is lower" in printed


def test_recalibration_mends_the_probability_and_the_verdict_owns_up_to_the_risk(model, later):
    rarer = later[(later["outcome"] == "well") | (later.index % 5 == 0)]
    check = model.recalibrate(rarer[::2]).check(rarer[1::2])
    row = check.verdicts.set_index("question").loc["calibration"]
    assert row["answer"] != "no" and "does not mean the risk that it names" in row["text"]


def test_a_cut_on_a_number_is_no_percentage(later):
    rule = {"rule": "threshold", "value": 12}
    check = selcp.fit(clinic(400), settings(data=NUMERIC, selection=rule)).check(later)
    assert CheckWords(check).selected == "patients with a predicted stay of 12 or more"


def test_summaries_by_outcome_leave_no_handful_to_be_subtracted(tmp_path):
    frame = clinic(300).assign(stage=["a"] * 200 + ["b"] * 97 + ["c"] * 3)
    cohort = study_on(frame, tmp_path, data={"outcome": "stage", "event": "b"})[1]
    assert list(summaries_by_outcome(cohort, ["age"])) == ["a"]


@pytest.mark.parametrize(
    ("limits", "answer"),
    [((0.01, 0.1), "yes"), ((0.01, 0.11), "unclear"), ((0.1, 0.2), "unclear"), ((0.11, 0.2), "no")],
)
def test_a_call_is_judged_by_the_limits_of_its_error(limits, answer):
    row = {"call": "rule_out", "cutoff": 0.1, "rate": 0.1, "n_called": 90, "wrong": np.mean(limits)}
    calls = pd.DataFrame([row | dict(zip(("ci_low", "ci_high"), limits, strict=True))])
    assert call_answers(calls) == {"rule_out": answer}


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        ((0.86, 0.93), "sites_sound"),
        ((0.84, 0.91), "too_few_sites"),
        ((0.86, 0.89), "mean_under_target"),
        ((0.8, 0.84), "mean_falls_short"),
    ],
)
def test_a_mean_over_sites_that_is_under_the_target_is_no_clean_bill(limits, reason):
    groups = pd.DataFrame({"group": ["selected"], "verdict": "holds", "n": 500, "ci_high": 0.93})
    means = pd.DataFrame({"measure": ["coverage: selected", "coverage: all"], "value": 0.85})
    means = means.assign(ci_low=[limits[0], 0.5], ci_high=[limits[1], 0.6])
    tables = {"pooled": means, "sites": pd.DataFrame({"site": ["a"], "fails": False})}
    verdict = Verdict(0.1, groups, measured(auroc=(0.8, 0.9)), tables=tables)
    assert verdict.findings["sites"].reason == reason
    words = Classes(["ill", "well"], [0]).own_words
    headlines = VerdictWords(Reasons(verdict, words, []), None).headlines
    assert (headlines == ["No fault was found."]) == (limits[1] > 0.9)


def test_a_call_that_cannot_be_made_is_said_first():
    blocks = {"calls": {"rule_in": 0.3, "rule_out": 0.001}}
    check = selcp.fit(clinic(1500), settings(**blocks)).check(clinic(900, 7).drop(columns="id"))
    text = check.verdicts.set_index("question")["text"]["calls"]
    assert text.startswith("Nobody can be given “Rule out”. “Rule out” has no cut-off")
