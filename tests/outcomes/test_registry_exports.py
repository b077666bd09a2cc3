"""Follow-up as registries and hospitals export it."""

import numpy as np
import pandas as pd
import pytest
from helpers import TIMED, followed, saved_model, study_on

from selcp import InputError
from selcp.outcomes.follow_up import with_ties

FRAME = followed(300)[["id", "age", "marker", "sex", "days", "status"]]
RELAPSED = FRAME["status"] == "relapse"
START = pd.Series(pd.date_range("2011-03-14", periods=300, freq="2D"))
END = START + pd.to_timedelta(FRAME["days"], "D")
DATED = {"time": {"from": "entered", "to": "left"}}


def read(folder, frame, **data):
    return study_on(frame, folder, data=TIMED | data)[1:]


def times(folder, frame, **data):
    return read(folder, frame, **data)[0].outcomes["time"].tolist()


@pytest.mark.parametrize("missing", [None, "impute", "drop"])
def test_a_time_that_only_one_status_has_stops_the_study(tmp_path, missing):
    frame = FRAME.assign(days=FRAME["days"].where(RELAPSED))
    with pytest.raises(InputError, match=r"'days' is empty for .* is 'none'.*\[days, OTHER\]"):
        read(tmp_path, frame, missing=missing)


def test_times_that_every_status_lacks_alike_only_lose_their_rows(tmp_path):
    cohort, excluded = read(tmp_path, FRAME.assign(days=FRAME["days"].where(FRAME.index % 3 == 0)))
    assert (len(cohort), set(excluded["reason"])) == (100, {"missing days"})


def test_the_first_column_that_is_filled_gives_the_time(tmp_path):
    frame = FRAME.assign(a=FRAME["days"].where(RELAPSED), b=FRAME["days"].mask(RELAPSED, 0))
    assert times(tmp_path, frame, time=["a", "b"]) == FRAME["days"].tolist()
    frame = FRAME.assign(entered=START, a=END.where(RELAPSED), b=END.mask(RELAPSED, START))
    dated = {"from": "entered", "to": ["a", "b"]}
    assert times(tmp_path, frame, time=dated) == FRAME["days"].tolist()
    with pytest.raises(InputError, match="a column of its own"):
        read(tmp_path, frame, time=["a", "A"])


def test_a_model_reads_its_two_columns_again_in_a_check(tmp_path):
    def split(frame):
        ill = frame["status"] == "relapse"
        return frame.assign(a=frame["days"].where(ill), b=frame["days"].mask(ill))

    study, cohort, _ = study_on(split(FRAME), tmp_path, data=TIMED | {"time": ["a", "b"]})
    model = saved_model(study, cohort, tmp_path / "model")[0]
    assert model.check(split(followed(200, seed=5))).patients == 200


@pytest.mark.parametrize(
    ("column", "placeholder", "count"),
    [
        ("left", "31/12/9999", 9),
        ("left", "01/06/2150", 1),
        ("entered", "01/01/1970", 4),
        ("entered", "30/12/1899", 1),
    ],
)
def test_a_placeholder_date_needs_a_decision(tmp_path, column, placeholder, count):
    frame = FRAME.assign(entered=START.dt.strftime("%d/%m/%Y"), left=END.dt.strftime("%d/%m/%Y"))
    frame.loc[: count - 1, column] = placeholder
    with pytest.raises(InputError, match=rf"'{column}' holds '{placeholder}'.*missing_values"):
        read(tmp_path, frame, **DATED)
    found = times(tmp_path, frame, **DATED, missing_values={column: [placeholder]})
    assert found == FRAME["days"][count:].tolist()
    assert len(times(tmp_path, frame, **DATED, missing_values={column: []})) == 300


def test_one_declared_placeholder_does_not_excuse_another(tmp_path):
    frame = FRAME.assign(entered=START, left=END.astype(str) + " 00:00")
    frame.loc[:3, "left"] = ["2999-01-01 00:00", "2888-01-01 00:00"] * 2
    declared = DATED | {"missing_values": {"left": ["2999-01-01"]}}
    with pytest.raises(InputError, match=r"holds '2888-01-01 00:00'.*real_values"):
        read(tmp_path, frame, **declared)
    assert len(times(tmp_path, frame, **declared, real_values={"left": "2888-01-01 00:00"})) == 298


CLOCKS = {
    "iso": lambda moments: moments.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
    "american": lambda moments: moments.dt.strftime("%m/%d/%Y %I:%M %p"),
    "sas": lambda moments: moments.dt.strftime("%d%b%Y:%H:%M:%S").str.upper(),
    "summer time": lambda moments: moments.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo"),
    "serial": lambda moments: (moments - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1),
}
ADMITTED = START + pd.to_timedelta(np.arange(300) % 24, "h")
DISCHARGED = ADMITTED + pd.to_timedelta(FRAME["days"], "h")


@pytest.mark.parametrize("clock", CLOCKS)
def test_dates_with_a_clock_give_fractions_of_a_day(tmp_path, clock):
    frame = FRAME.assign(entered=CLOCKS[clock](ADMITTED), left=CLOCKS[clock](DISCHARGED))
    assert times(tmp_path, frame, **DATED, horizon=10) == (FRAME["days"] / 24).tolist()


@pytest.mark.parametrize("form", ["%d.%m.%Y", "%d.%m.%Y %H:%M"])
def test_a_declared_format_keeps_the_clock(tmp_path, form):
    frame = FRAME.assign(entered=ADMITTED, left=DISCHARGED)
    frame[["entered", "left"]] = frame[["entered", "left"]].map(lambda t: f"{t:%d.%m.%Y %H:%M}")
    found = times(tmp_path, frame, **DATED, horizon=10, date_format=form)
    assert found == (FRAME["days"] / 24).tolist()


def test_a_clock_at_only_one_end_gives_whole_days(tmp_path):
    frame = FRAME.assign(entered=ADMITTED, left=END)
    assert times(tmp_path, frame, **DATED) == FRAME["days"].tolist()


def test_a_rare_negative_time_is_excluded_and_many_stop_the_study(tmp_path):
    cohort, excluded = read(tmp_path, FRAME.assign(days=FRAME["days"].mask(FRAME.index == 4, -2)))
    assert (len(cohort), excluded["row"].tolist()) == (299, [5])
    assert "negative" in excluded["reason"][0]
    with pytest.raises(InputError, match=r"'days' holds '-2.*negative time, as in 4 rows"):
        read(tmp_path, FRAME.assign(days=FRAME["days"].mask(FRAME.index < 4, -2)))


def test_intervals_of_follow_up_are_refused_but_visits_are_not(tmp_path):
    earlier = FRAME.assign(days=FRAME["days"] // 2)
    assert len(read(tmp_path, pd.concat([earlier, FRAME]))[0]) == 600
    with pytest.raises(InputError, match=r"'days' ends an interval.*one row for each 'id'"):
        read(tmp_path, pd.concat([earlier.assign(status="none"), FRAME]))


def test_a_time_a_rounding_error_short_of_the_horizon_has_reached_it(tmp_path):
    frame = FRAME.assign(days=FRAME["days"] / 1000)
    frame.loc[:2, ["days", "status"]] = [
        [0.7 - 0.4, "none"],
        [0.1 + 0.2, "relapse"],
        [0.2999, "none"],
    ]
    cohort = read(tmp_path, frame, horizon=0.3)[0]
    assert cohort.to_frame()["label"][:3].tolist() == ["event_free", "event", np.nan]


def test_near_times_tie_in_any_unit():
    for unit in (1e-9, 1, 1e9):
        time = unit * np.array([1, 1 + 1e-12, 1.00001, np.nan, 0, 5 - 1e-11])
        expected = unit * np.array([1, 1, 1.00001, np.nan, 0, 5])
        np.testing.assert_array_equal(with_ties(time, 5 * unit), expected)
