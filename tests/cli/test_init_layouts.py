"""Exports whose rows, codes or columns would mislead, and what `selcp init` makes of them."""

import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import yaml
from helpers import cleaned, clinic, followed
from test_init import init

from selcp.cli.main import main

FRAME = clinic(600)[["age", "marker", "outcome"]]
ILL, EVENT = FRAME["outcome"] == "ill", ["--outcome", "outcome", "--event", "ill"]
TIMED = ["--outcome", "status", "--event", "relapse", "--horizon", "365", "--time", "days"]
FOLLOWED = followed(300)[["id", "age", "days", "status"]]


def random():
    return np.random.default_rng(5)


def drafted(path, capsys, *flags):
    main(["init", str(path), *flags])
    return yaml.safe_load(capsys.readouterr().out)


@pytest.mark.parametrize("bound", ["≥80", "80+", "80 or older", "over 80", ">= 80"])
def test_a_bound_is_its_limit(tmp_path, capsys, bound):
    frame = FRAME.assign(age=FRAME["age"].astype(str).where(FRAME["age"] < 80, bound))
    study, _ = init(tmp_path, capsys, frame, *EVENT)
    assert cleaned(study)[0]["age"].tolist() == FRAME["age"].clip(upper=80).tolist()
    assert not study.data.missing_values


@pytest.mark.parametrize(
    "levels", [["<=20", "20-50", ">50"], ["0", "1+", "2+", "3+"], ["<65", "65+"]]
)
def test_bands_and_grades_stay_categories(tmp_path, capsys, levels):
    study, _ = init(tmp_path, capsys, FRAME.assign(band=random().choice(levels, 600)), *EVENT)
    assert sorted(cleaned(study)[0].levels("band")) == sorted(levels)


@pytest.mark.parametrize("places", [["morgue", "home", "ward", "rehab"], [11, 1, 6, 20]])
def test_a_value_that_decides_the_outcome_is_left_out(tmp_path, capsys, places):
    frame = FRAME[~ILL | (FRAME.index % 3 == 0)]
    dead = (frame["outcome"] == "ill") & (frame.index % 2 == 0)
    frame = frame.assign(went=np.where(dead, places[0], random().choice(places[1:], len(frame))))
    study, text = init(tmp_path, capsys, frame, *EVENT)
    assert study.data.features == ["age", "marker"]
    assert f"is '{places[0]}' only with one outcome" in text


def test_a_strong_score_is_no_leak(tmp_path, capsys):
    score = np.clip(np.round(1.2 * random().normal(size=600) + 2.5 * ILL + 2), 0, 7)
    assert "score" in init(tmp_path, capsys, FRAME.assign(score=score), *EVENT)[0].data.features


def test_the_follow_up_in_another_unit_is_left_out(tmp_path, capsys):
    others = random().integers(0, 60, 300)
    copy = (FOLLOWED["days"] / 30.4).round(1).where(FOLLOWED.index % 10 < 7, others)
    assert init(tmp_path, capsys, FOLLOWED.assign(x7=copy), *TIMED)[0].data.features == ["age"]


@pytest.mark.parametrize("name", ["Tage beobachtet", "x7"])
def test_a_survival_time_beside_a_plain_outcome_is_left_out(tmp_path, capsys, name):
    rng = random()
    ended = np.where(ILL, rng.integers(1, 360, 600), rng.integers(100, 600, 600).clip(max=365))
    study, text = init(tmp_path, capsys, FRAME.assign(**{name: ended}), *EVENT)
    assert study.data.features == ["age", "marker"]
    assert "--time COLUMN" in text


@pytest.mark.parametrize("names", [("age", "marker"), ("v1", "v2")])
@pytest.mark.parametrize("spelt", ["K/{}", "{}"])
def test_a_key_is_known_by_what_its_rows_share(tmp_path, capsys, names, spelt):
    rng = random()
    keys = [spelt.format(key) for key in rng.choice(10**6, 600, replace=False)]
    frame = FRAME.set_axis([*names, "outcome"], axis=1).assign(pseudonym=keys)
    frame = frame.loc[frame.index.repeat(rng.integers(1, 4, 600))].sample(frac=1, random_state=0)
    frame = frame.assign(pulse=rng.integers(50, 120, len(frame)), stay_id=range(len(frame)))
    assert init(tmp_path, capsys, frame, *EVENT)[0].data.id == "pseudonym"


def test_a_hospital_is_no_key(tmp_path, capsys):
    place = random().integers(0, 30, 600)
    frame = FRAME.assign(where=[f"H{n}" for n in place], beds=place * 37 % 900, north=place % 2)
    assert init(tmp_path, capsys, frame, *EVENT)[0].data.id is None


def imputations(count=3):
    rng, gaps = random(), FRAME.index % 3 == 0
    drawn = (FRAME["marker"].mask(gaps, rng.lognormal(1, 0.5, 600)) for _ in range(count))
    return pd.concat(FRAME.assign(marker=m, copy=n) for n, m in enumerate(drawn, 1))


@pytest.mark.parametrize(
    "frame",
    [imputations(), imputations().sort_index(kind="stable"), imputations().reset_index(names="id")],
    ids=["by copy", "by patient", "with an id"],
)
def test_stacked_imputations_stop_until_one_is_chosen(tmp_path, capsys, frame):
    with pytest.raises(SystemExit, match=r"'copy'.*data\.where.*--where copy=1"):
        init(tmp_path, capsys, frame, *EVENT)
    study, _ = init(tmp_path, capsys, frame, *EVENT, "--where", "copy=1")
    assert (len(cleaned(study)[0]), study.data.features) == (600, ["age", "marker"])


def test_visits_and_the_arms_of_a_trial_are_not_stacked(tmp_path, capsys):
    visits = imputations().reset_index(names="id").assign(marker=random().normal(size=1800))
    assert len(cleaned(init(tmp_path, capsys, visits, *EVENT)[0])[0]) == 1800
    assert "arm" in init(tmp_path, capsys, FRAME.assign(arm=[0, 1] * 300), *EVENT)[0].data.features


def test_stacked_endpoints_are_named_even_if_other_columns_differ(tmp_path, capsys):
    other = FOLLOWED.assign(days=FOLLOWED["days"] // 2 + 1, status="relapse", what="DFS", seq=2)
    frame = pd.concat([FOLLOWED.assign(what="RFS", seq=1), other])
    frame["source"] = random().integers(0, 40, 600)
    with pytest.raises(SystemExit, match="--where what=RFS"):
        init(tmp_path, capsys, frame, *TIMED)
    cohort = cleaned(init(tmp_path, capsys, frame, *TIMED, "--where", "what=rfs")[0])[0]
    assert cohort.outcomes["time"].tolist() == FOLLOWED["days"].tolist()


def records():
    whole = FRAME.assign(record_id=range(600))
    parts = {
        "enrolment": whole[["record_id", "age"]].assign(intake_complete=FRAME.index % 3),
        "laboratory": whole[["record_id", "marker"]],
        "month_6": whole[["record_id", "outcome"]].assign(weight=random().normal(70, 9, 600)),
    }
    return pd.concat(part.assign(visit=visit) for visit, part in parts.items())


def test_the_rows_of_a_record_are_joined(tmp_path, capsys):
    study, _ = init(tmp_path, capsys, records(), *EVENT, "--where", "age>=50")
    cohort = cleaned(study)[0]
    assert (study.data.join_rows, study.data.features) == (True, ["age", "marker"])
    assert cohort["marker"].tolist() == FRAME["marker"][FRAME["age"] >= 50].tolist()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1, 2, 8, 9], ["8", "9"]),
        ([0, 1, 2, 3, 9], ["9"]),
        ([-8, -2, 0, 1, 2, 3, 5, 12], ["-8", "-2"]),
        ([1, 2, 3, 4, 5, 6, 7], None),
        ([3, 6, 7], None),
        ([-2, -1, 0, 1, 2], None),
    ],
)
def test_small_codes_beside_a_scale_are_gaps(tmp_path, capsys, values, codes):
    study, _ = init(tmp_path, capsys, FRAME.assign(q=random().choice(values, 600)), *EVENT)
    assert study.data.missing_values.get("q") == codes


def test_a_lone_minus_one_is_named(tmp_path, capsys):
    _, text = init(tmp_path, capsys, FRAME.assign(q=random().integers(-1, 6, 600)), *EVENT)
    assert "q  # check: holds -1 in" in text


def test_a_files_labels_say_which_codes_are_gaps(tmp_path, capsys):
    rng = random()
    frame = FRAME.assign(
        kg=rng.integers(50, 101, 600), pain=rng.integers(0, 11, 600), outcome=ILL.astype(int)
    )
    frame.loc[:20, "outcome"] = 2
    labels = {
        "kg": {98: "keine Angabe", 99: "Don't know", 100: "100 or more"},
        "pain": {0: "none", 10: "worst"},
        "outcome": {0: "well", 1: "ill", 2: "Not recorded"},
    }
    pyreadstat.write_dta(frame, tmp_path / "survey.dta", variable_value_labels=labels)
    data = drafted(tmp_path / "survey.dta", capsys, *EVENT)["data"]
    assert data["missing_values"] == {"outcome": ["2"], "kg": ["98", "99"]}


def test_whatever_tells_the_site_is_left_out(tmp_path, capsys):
    site = random().integers(0, 6, 600)
    frame = FRAME.assign(
        place=site, town=np.array(list("uvwxyz"))[site], bed=2 * site + FRAME.index % 2
    )
    study, _ = init(tmp_path, capsys, frame.assign(rural=site % 2), *EVENT, "--site", "place")
    assert study.data.features == ["age", "marker", "rural"]


def test_the_one_table_in_an_archive_is_read(tmp_path, capsys):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("ward/", "")
        archive.writestr("ward/all.csv", FRAME.to_csv(index=False))
        for hidden in ("ward/.DS_Store", "__MACOSX/ward/._all.csv", "Thumbs.db"):
            archive.writestr(hidden, b"\0\5")
    assert drafted(tmp_path / "export.zip", capsys, *EVENT)["data"]["features"] == ["age", "marker"]


def test_several_events_make_two_classes_and_the_draft_shows_how_to_keep_all(tmp_path, capsys):
    frame = clinic()[["age", "stage"]]
    flags = ["--outcome", "stage", "--event", "late", "--event", "middle"]
    study, text = init(tmp_path, capsys, frame, *flags)
    cohort = cleaned(study)[0]
    assert cohort.outcome.classes == ["early", "late or middle"]
    assert cohort.is_event.tolist() == (frame["stage"] != "early").tolist()
    assert "remove labels, and write event: [late, middle]" in text


def test_a_files_labels_are_drafted_and_other_words_are_left_blank(tmp_path, capsys):
    frame = FRAME.assign(outcome=ILL.astype(int), meno=FRAME.index % 2, stage=FRAME.index % 3)
    titles = {
        "marker": "C-reactive protein (mg/L)",
        "age": "Age (at entry): #1",
        "meno": "Menopause",
    }
    levels = {"meno": {0: "before", 1: "after"}}
    pyreadstat.write_sav(
        frame, tmp_path / "a.sav", column_labels=titles, variable_value_labels=levels
    )
    assert drafted(tmp_path / "a.sav", capsys, "--outcome", "outcome", "--event", "1")[
        "variables"
    ] == {
        "outcome": {"label": None, "levels": {"0": None, "1": None}},
        "age": {"label": "Age (at entry): #1", "unit": None},
        "marker": {"label": "C-reactive protein", "unit": "mg/L"},
        "meno": {"label": "Menopause", "levels": {"0": "before", "1": "after"}},
        "stage": {"label": None, "levels": {"0": None, "1": None, "2": None}},
    }
