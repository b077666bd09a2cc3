"""What `selcp init` drafts runs, and holds nothing that is known only after the outcome."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, cleaned, clinic, followed
from test_init import init

from selcp.cli.main import main
from selcp.study.load import load_designs

FRAME = followed(400)[["id", "age", "marker", "days", "status"]]
ILL, RNG = FRAME["status"] == "relapse", np.random.default_rng(3)
STATUS = ["--outcome", "status", "--event", "relapse"]
TIMED = [*STATUS, "--horizon", "365", "--time"]
START = pd.Series(pd.date_range("1991-03-14", periods=400, freq="2D"))
END = START + pd.to_timedelta(FRAME["days"], "D")


def times(study):
    return cleaned(study)[0].outcomes["time"].tolist()


def test_two_numeric_times_are_drafted_with_the_events_first(tmp_path, capsys):
    frame = FRAME.drop(columns="days").assign(
        days_to_relapse=FRAME["days"].astype(str).where(ILL, "[Not Applicable]"),
        days_to_visit=FRAME["days"].mask(ILL, 1),
    )
    study, _ = init(tmp_path, capsys, frame, *TIMED, "days_to_visit", "days_to_relapse")
    assert (study.data.time, study.data.time_unit) == (["days_to_relapse", "days_to_visit"], "days")
    assert times(study) == FRAME["days"].tolist()


def test_a_start_and_a_stop_are_no_two_times(tmp_path, capsys):
    with pytest.raises(SystemExit, match="'entry' is filled wherever 'days' is"):
        init(tmp_path, capsys, FRAME.assign(entry=0), *TIMED, "entry", "days")


@pytest.mark.parametrize(
    "spelt",
    [
        lambda days: days.dt.strftime("%d %b %Y"),
        lambda days: days.dt.strftime("%Y%m%d"),
        lambda days: (days - pd.Timestamp("1899-12-30")).dt.days,
    ],
    ids=["words", "digits", "serial"],
)
def test_dates_are_told_from_numbers(tmp_path, capsys, spelt):
    frame = FRAME.drop(columns="days").assign(
        entered=spelt(START), ill=spelt(END).where(ILL), seen=spelt(END).mask(ILL)
    )
    study, _ = init(tmp_path, capsys, frame, *TIMED, "entered", "ill", "seen")
    assert (times(study), study.data.time_unit) == (FRAME["days"].tolist(), "days")


def test_dates_that_could_be_either_way_round_are_settled_by_a_flag(tmp_path, capsys):
    frame = FRAME.assign(
        entered="01/02/2015", left=[f"03/{1 + n % 12:02}/2016" for n in range(400)]
    )
    with pytest.raises(SystemExit, match="--date-format"):
        init(tmp_path, capsys, frame, *TIMED, "entered", "left")
    study, _ = init(tmp_path, capsys, frame, *TIMED, "entered", "left", "--date-format", "%d/%m/%Y")
    assert times(study)[0] == 336


@pytest.mark.parametrize(
    ("name", "unit"), [("OS_MONTHS", "months"), ("Survival (yrs)", "years"), ("rtime", None)]
)
def test_the_unit_of_time_is_drafted_where_the_name_states_it(tmp_path, capsys, name, unit):
    study, _ = init(tmp_path, capsys, FRAME.rename(columns={"days": name}), *TIMED, name)
    assert study.data.time_unit == unit


def test_words_codes_and_dates_for_gaps_are_listed(tmp_path, capsys):
    frame = FRAME.assign(entered=START, left=END, grade=np.resize([1, 2, 3], 400)).astype(str)
    frame.loc[:2, "age"], frame.loc[3:5, "marker"] = ["k.A.", "-99", "-96"], "not recorded"
    frame.loc[6, "grade"], frame.loc[7, "status"] = "Unknown", "Not Reported"
    frame.loc[8:10, "left"] = ["2999-12-31", "2999-12-31", "0000-00-00"]
    study, _ = init(tmp_path, capsys, frame.drop(columns="days"), *TIMED, "entered", "left")
    assert study.data.features == ["age", "marker", "grade"]
    assert study.data.missing_values == {
        "status": ["Not Reported"],
        "left": ["0000-00-00", "2999-12-31"],
        "age": ["k.A.", "-99", "-96"],
        "marker": ["not recorded"],
        "grade": ["Unknown"],
    }


LATER = {
    "reason": np.where(ILL, RNG.choice([f"site {n}" for n in range(30)], 400), "site 15 none"),
    "nearly": ILL ^ (FRAME.index < 4),
    "salvage": pd.Series(RNG.normal(size=400)).where(ILL & (FRAME.index % 4 > 0)),
    "wellbeing": pd.Series(RNG.normal(size=400)).mask(ILL & (FRAME.index % 4 > 0)),
    "visits": FRAME["days"] // 90 + RNG.integers(0, 2, 400),
    "AgeAtDeath": RNG.normal(size=400),
    "new_tumor_event_type": RNG.choice(["a", "b"], 400),
}


@pytest.mark.parametrize("name", LATER)
def test_what_is_known_only_later_is_left_out_with_its_reason(tmp_path, capsys, name):
    frame = FRAME.assign(**{name: LATER[name], "family history of death": RNG.random(400) < 0.3})
    study, text = init(tmp_path, capsys, frame, *TIMED, "days")
    assert study.data.features == ["age", "marker", "family history of death"]
    assert "known beforehand" in next(line for line in text.splitlines() if name in line)


def test_what_goes_with_another_outcome_is_left_out_too(tmp_path, capsys):
    died = RNG.random(400) < 0.3
    frame = FRAME.drop(columns="days").assign(DIED=died, X9=RNG.integers(0, 99, 400) + 99 * ~died)
    assert init(tmp_path, capsys, frame, *STATUS)[0].data.features == ["age", "marker"]


@pytest.mark.parametrize("name", ["t", "T", "_t", "t_os", "years", "survtime_days"])
def test_a_follow_up_time_with_a_short_name_is_found(tmp_path, capsys, name):
    study, text = init(tmp_path, capsys, FRAME.rename(columns={"days": name}), *STATUS)
    assert study.data.features == ["age", "marker"]
    assert "--time COLUMN" in text


@pytest.mark.parametrize(("later", "competing"), [(0, {"dead": ["1"]}), (30, {})])
def test_a_death_that_ends_follow_up_competes(tmp_path, capsys, later, competing):
    frame = FRAME.assign(dead=np.arange(400) % 2, os_days=FRAME["days"] + later + 90 * ILL)
    study, _ = init(tmp_path, capsys, frame, *TIMED, "days")
    assert (study.data.competing, study.data.features) == (competing, ["age", "marker"])


def test_a_temperature_and_a_stage_are_no_times(tmp_path, capsys):
    frame = FRAME.drop(columns="days").assign(T=RNG.normal(37, 1, 400), t=RNG.integers(1, 5, 400))
    assert init(tmp_path, capsys, frame, *STATUS)[0].data.features == ["age", "marker", "T", "t"]


def test_a_feature_that_others_determine_is_left_out(tmp_path, capsys):
    frame = FRAME.assign(weeks_old=FRAME["age"] * 52, total=FRAME["age"] + FRAME["marker"])
    study, text = init(tmp_path, capsys, frame, *TIMED, "days")
    assert study.data.features == ["age", "marker"]
    assert "total  # left out: follows from 'age', 'marker'" in text


def test_a_column_that_varies_only_where_something_is_unknown(tmp_path, capsys):
    frame = FRAME.assign(
        moves=(~ILL & (FRAME["days"] < 100)) * 2, rare=FRAME.index == 0, age=FRAME["age"][1:]
    )
    assert init(tmp_path, capsys, frame, *TIMED, "days")[0].data.features == [
        "age",
        "marker",
        "moves",
    ]


@pytest.mark.parametrize(
    ("count", "rare", "folds", "replicates"),
    [(20, 0, None, 200), (600, 0, 10, 70), (20_000, 0, None, 20), (20_000, 16, 10, 10)],
)
def test_a_draft_fits_on_everyone_unless_a_split_costs_little(
    tmp_path, capsys, count, rare, folds, replicates
):
    frame = clinic(count)[["id", "age", "marker", "outcome"]]
    frame.loc[: rare - 1, "outcome"] = "rare"
    study, text = init(tmp_path, capsys, frame, "--outcome", "outcome", "--event", "ill")
    assert (study.split.folds, study.keeps_nobody_back) == (folds, bool(folds))
    assert (study.replicates.count, study.model.shape) == (replicates, "auto")
    assert ("measured, not proved" in text and "split: {test: 0.2}" in text) == bool(folds)


def test_visits_do_not_count_as_patients(tmp_path, capsys):
    frame = clinic(21_000)[["age", "stay"]].assign(id=np.arange(21_000) // 10)
    assert init(tmp_path, capsys, frame, "--outcome", "stay")[0].split.folds == 10


def test_a_very_wide_draft_keeps_straight_lines_and_medians(tmp_path, capsys):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 310)).round(2)).add_prefix("x")
    frame = clinic()[["outcome"]].join(wide.assign(x0=wide["x0"].mask(wide.index % 5 == 0)))
    study = init(tmp_path, capsys, frame, "--outcome", "outcome", "--event", "ill")[0]
    assert (study.model.shape, study.data.missing) == ("straight", "median")


def test_a_table_in_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("2024/ward.csv", FRAME.to_csv(index=False))
        archive.writestr("2024/notes.txt", "Exported on Monday")
    command = ["init", str(tmp_path / "export.zip"), *STATUS, "-o", str(tmp_path / "study.yaml")]
    with pytest.raises(SystemExit, match=r"'2024/ward\.csv'.*--member"):
        main(command)
    main([*command, "--member", "2024/ward.csv"])
    study = load_designs(ROOT / "config.yaml", [tmp_path / "study.yaml"])[0].study
    assert (study.name, study.data.member) == ("ward", "2024/ward.csv")


def test_a_draft_that_cannot_run_says_so_and_is_kept(tmp_path):
    frame = clinic(2).assign(outcome=["ill", "well"])
    frame[["age", "outcome"]].to_csv(tmp_path / "two.csv", index=False)
    flags = ["--outcome", "outcome", "--event", "ill", "-o", str(tmp_path / "study.yaml")]
    with pytest.raises(SystemExit, match="needs your decision before it runs"):
        main(["init", str(tmp_path / "two.csv"), *flags])
    assert (tmp_path / "study.yaml").exists()
