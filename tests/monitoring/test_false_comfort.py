"""Files over which a check must not say that all is well, and what it must say instead."""

import shlex

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, TIMED, followed, settings
from report.reading import part, table_of, text_of
from simulated_nodules import FEATURES, fitted_model, nodules

import selcp
from selcp.cli.main import main
from selcp.report.check_page import check_summary, render_check


@pytest.fixture(scope="module")
def model():
    return fitted_model()


def finding(check, question):
    return check.verdicts.set_index("question").loc[question]


def test_a_sound_file_passes_and_has_its_periods_sites_and_subgroups(model):
    later = nodules(1200, 1)
    check = model.check(later, date="seen", site="hospital")
    assert not check.needs_attention and finding(check, "stability")["reason"] == "steady"
    assert "Pause" not in check_summary(check) and check.period == "2024-01 to 2025-12"
    rows = check.periods.set_index(["period", "measure"])
    first, last = (name := check.periods["period"][0]).split(" to ")
    own = later[later["seen"].str[:7].between(first, last)]
    alone = model.check(own).risk_model.set_index("measure")
    for measure in ("AUROC", "O:E", "calibration slope"):
        columns = ["value", "ci_low", "ci_high", "n"]
        assert rows.loc[(name, measure), columns].tolist() == alone.loc[measure, columns].tolist()
    assert rows.loc[(name, "median: size"), "value"] == pytest.approx(own["size"].median(), abs=0.3)
    women = check.subgroups.query("level == 'female' and measure == 'AUROC'").iloc[0]
    assert women["value"] == model.check(later.query("sex == 'female'")).risk_model["value"][0]
    assert len(table_of(render_check(check), "each-period")) == check.periods["period"].nunique()
    assert "no column “sex”" in model.check(later.drop(columns="sex")).notes[0]


def test_a_drift_late_in_the_file_fails_and_is_dated(model):
    later = nodules(1200, 1)
    later.loc[790:, "size"] *= 0.6
    check, month = model.check(later, date="seen"), later["seen"][790][:7]
    assert finding(check, "stability")[["answer", "reason"]].tolist() == ["no", "changed"]
    assert abs((pd.Period(check.began[:7]) - pd.Period(month)).n) <= 2
    assert finding(check, "calibration")["text"].startswith("The probabilities may be too low.")
    said, answers = check_summary(check), model.predict(later)
    wrong = ((answers["call"] == "rule_out") & (later["outcome"] == "ill")).sum()
    assert abs(int(said.split("Wrongly ruled out: ")[1].split()[0]) - wrong) <= 4
    assert "Pause the model. Review the patients who were not flagged or were reassured" in said
    assert said.split("reassured, from ")[1][:7] <= month and "model.recalibrate" not in said


def test_a_time_to_an_event_has_no_monitor_and_is_judged_by_its_periods():
    model = selcp.fit(followed(2000), settings(data=TIMED))
    later = followed(1500, 3).assign(id=np.arange(1500), seen=nodules(1500, 0)["seen"])
    assert finding(model.check(later, date="seen"), "stability")["answer"] == "yes"
    later.loc[1000:, "age"] = (later["age"] - 15).clip(lower=35)
    check = model.check(later, date="seen")
    assert finding(check, "stability")["reason"] == "changed" and check.began > "2025-02"


@pytest.mark.parametrize("date", ["seen", None])
def test_a_unit_that_changes_late_in_the_file_is_not_sent_to_recalibration(model, date):
    later = nodules(1200, 1)
    later.loc[974:, "size"] /= 10
    check = model.check(later, date=date)
    assert check.verdicts.iloc[0][["question", "reason"]].tolist() == ["data", "changed_unit"]
    said = check_summary(check)
    assert "Correct the unit of “size”" in said and "model.recalibrate" not in said
    assert check.began[:7] in (["2025-06", "2025-07", "2025-08", "2025-09"] if date else [""])


def test_a_hospital_that_misses_its_cancers_is_named(model):
    later = nodules(2400, 2)
    later.loc[(later["hospital"] == "east") & (later["outcome"] == "ill"), "size"] *= 0.7
    check = model.check(later, site="hospital")
    assert finding(check, "sites")["answer"] == "no"
    assert finding(check, "sites")["text"].startswith(
        "The model fails at the site “east”. At “east”"
    )
    assert set(check.sites.query("fails")["site"]) == {"east"} and check.needs_attention
    with pytest.raises(selcp.InputError, match="hospitl"):
        model.check(later, site="hospitl")


def test_a_number_that_reads_higher_is_still_ranked_and_is_miscalibrated():
    model, later = selcp.fit(nodules(1500, 0), settings(data=FEATURES | NUMERIC)), nodules(600, 1)
    check = model.check(later.eval("stay = stay + 8"))
    assert finding(check, "discrimination")["answer"] == "yes"
    assert finding(check, "calibration")["text"].startswith("The predictions are too low.")
    assert "new model" not in check_summary(check)
    backwards = model.check(later.eval("stay = 24 - stay"))
    assert finding(backwards, "discrimination")["answer"] == "no"


@pytest.mark.parametrize(("shift", "pauses"), [(1.5, True), (-2.2, False)])
def test_the_command_on_a_failed_page_runs_as_typed(model, tmp_path, monkeypatch, shift, pauses):
    monkeypatch.chdir(tmp_path)
    model.save("my model")
    later = nodules(1500, 3, shift).rename(columns={"outcome": "biopsy result"})
    later.to_csv("ward <b>.csv", index=False, sep=";")
    with pytest.raises(SystemExit, match=r"^3$"):
        main(["check", "my model", "ward <b>.csv", "-o", "out", "--outcome", "biopsy result"])
    page = (tmp_path / "out/report.html").read_text()
    lead = text_of(part(page, "section", "verdict"))
    assert "in ward <b>.csv" in lead and ("Pause the model" in lead) == pauses
    program, *arguments = shlex.split(text_of(part(page, "code", "command")))
    assert [program, arguments[0]] == ["selcp", "recalibrate"]
    main(arguments)
    mended = selcp.load("recalibrated_1").check(nodules(1500, 4, shift))
    assert finding(mended, "calibration")["reason"] in ("calibrated", "too_few")


def test_a_check_prints_as_a_few_lines_and_shows_as_html(model, tmp_path):
    nodules(600, 1).to_csv(tmp_path / "<i>.csv", index=False)
    check = model.check(tmp_path / "<i>.csv")
    assert len(repr(check)) < 400 and "Ranking: yes" in repr(check)
    shown = check._repr_html_()
    assert "<i>" not in shown and all(text in text_of(shown) for text in check.verdicts["text"])


def test_a_small_files_mean_is_not_called_its_median(model):
    later = nodules(9, 5)
    row = model.check(later).drift.set_index("name").loc["size"]
    assert (row["measure"], row["new"]) == ("mean", pytest.approx(later["size"].mean()))
