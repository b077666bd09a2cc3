"""Trying to recover patients from a check's folder, knowing the model and everyone's features."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import settings
from simulated_nodules import FEATURES, fitted_model, nodules

import selcp
from selcp.evaluation.disclosure import marked, runs_of_months, spaced, withheld
from selcp.report.check_folder import write_check


@pytest.fixture(scope="module")
def model():
    return fitted_model()


def event_counts(tables, frame, rows):
    """Each set of patients whose number of events the tables give, with that number."""
    risk, count = rows["risk"].to_numpy(), len(rows)
    events, order = tables["risk_model"]["events"][0], np.argsort(np.argsort(-risk))
    yield np.ones(count, dtype=bool), events
    for curve, x, y in tables["risk_curves"][["curve", "x", "y"]].dropna().to_numpy():
        if curve == "roc":
            yield order < round(x * (count - events) + y * events), y * events
        elif curve == "net benefit":
            yield risk >= x, y * count * (1 - x) + (risk >= x).sum() * x
    for row in tables["thresholds"].query("measure == 'PPV'").dropna(subset="value").itertuples():
        yield risk >= row.threshold, row.value * (risk >= row.threshold).sum()
    for row in tables["calls"].dropna(subset="n_wrong").itertuples():
        yield (rows["call"] == row.call).to_numpy(), row.n_wrong
    for row in tables["answers"].query("level == 'ill' and side != 'all'").itertuples():
        yield (rows["side"] == row.side).to_numpy(), row.n
    for row in tables["sites"].query("measure == 'O:E' and site != ''").itertuples():
        yield (frame["hospital"] == row.site).to_numpy(), row.events
    for row in tables["subgroups"].query("measure == 'O:E'").dropna(subset="events").itertuples():
        if (own := (frame["sex"] == row.level).to_numpy()).sum() == row.n:
            yield own, row.events


@pytest.mark.parametrize("count", [12, 30, 55, 120, 400])
def test_no_two_figures_differ_by_the_outcomes_of_a_handful(model, count):
    for seed in range(3):
        frame = nodules(count, seed + 10)
        frame.loc[:1, "sex"] = "other"
        frame = frame[model.predict(frame)["status"] == "ok"].reset_index(drop=True)
        tables = model.check(frame, thresholds=[0.28, 0.31, 0.6]).tables
        known = list(event_counts(tables, frame, model.predict(frame)))
        ill = (frame["outcome"] == "ill").to_numpy()
        for members, events in known:  # the attack does read the tables rightly
            assert events == pytest.approx(ill[members].sum(), abs=0.05)  # they are rounded
        assert len(known) > 10 or count < 55
        sets = np.unique([members for members, _ in known], axis=0)
        for one, other in combinations(sets, 2):
            assert not 0 < (one ^ other).sum() < 5
        # Nor does any sum of the figures single a patient out.
        singled = np.diag(np.linalg.pinv(sets.astype(float)) @ sets)
        assert singled.max() < 0.999
        assert count - tables["subgroups"].query("measure == 'O:E'")["n"].sum() >= 5


def test_no_date_is_finer_than_a_month_or_of_a_handful(model, tmp_path):
    frame = nodules(117, 1)
    write_check(check := model.check(frame, date="seen"), tmp_path / "check")
    months = np.unique(check.monitor["date"].to_numpy().astype("datetime64[M]"))
    assert len(months) > 8 and (check.monitor["date"].dt.day == 1).all()
    seen = pd.to_datetime(frame["seen"]).to_numpy().astype("datetime64[M]")
    assert np.diff([0, *((seen <= month).sum() for month in months)]).min() >= 5
    text = "".join(path.read_text() for path in tmp_path.glob("check/**/*.[ch][st]*"))
    assert not [day for day in frame["seen"] if day in text and not day.endswith("-01")]


@pytest.mark.parametrize("count", [1, 4])
def test_a_check_of_a_handful_is_refused(model, count):
    with pytest.raises(selcp.InputError, match="a check needs 5 patients"):
        model.check(nodules(count, 1))


def test_three_patients_without_the_event_give_only_their_number(model):
    frame = nodules(400, 1)
    frame = pd.concat([frame.query("outcome == 'ill'"), frame.query("outcome == 'well'")[:3]])
    assert model.check(frame).risk_model.dropna(subset="value")["measure"].tolist() == ["O:E"]


def test_three_events_give_only_their_number(model):
    frame = nodules(200, 1)
    frame = pd.concat([frame.query("outcome == 'well'"), frame.query("outcome == 'ill'")[:3]])
    tables = model.check(frame).tables
    for name in ("risk_model", "probability"):
        assert tables[name].dropna(subset="value")["measure"].tolist() == ["O:E"]
    assert set(tables["risk_curves"]["curve"]) == {"histogram", "act on all"}
    assert set(tables["thresholds"].dropna(subset="value")["measure"]) == {"flagged"}
    assert tables["answers"].query("by == 'label' and side == 'all'")["covered"].isna().all()
    assert tables["coverage"].set_index("group")["coverage"][["all/ill", "all/well"]].isna().all()


@pytest.mark.parametrize("change", [{"hospital": "tiny"}, {"size": 900.0}, {"seen": ""}])
def test_the_outcomes_of_two_odd_patients_change_nothing_that_is_theirs_alone(model, change):
    frame = nodules(600, 1)
    frame.loc[:1, list(change)] = list(change.values())
    check = model.check(frame, site="hospital", date="seen")
    for table, by in ((check.sites, "site"), (check.periods, "period")):
        in_none = check.patients - table.query("measure == 'O:E'")["n"].sum()
        assert in_none == 0 or in_none >= 5, by
    share = check.drift.query("level == 'ill'")["new"].item()
    assert share * check.patients == pytest.approx(check.risk_model["events"][0])


def test_no_small_group_of_a_coverage_table_follows_from_the_groups_that_are_shown():
    rng, tiers, classes = np.random.default_rng(0), ["low", "medium", "high"], ["a", "b", "c"]
    sides = {"selected": [2], "unselected": [0, 1], "all": [0, 1, 2]}
    sides |= {tier: [place] for place, tier in enumerate(tiers)}
    for _ in range(150):
        cells = rng.choice([0, 2, 3, 20, 40], (3, 3), p=[0.1, 0.1, 0.05, 0.4, 0.35])
        rows, members = [], []
        for side, own in sides.items():
            for level in ["", *classes]:
                members.append(
                    np.outer(np.isin(range(3), own), [level in ("", c) for c in classes])
                )
                rows.append((side, "label" if level else "", level, cells[members[-1]].sum(), 0.9))
        table = pd.DataFrame(rows, columns=["side", "by", "level", "n", "coverage"])
        shown = table.merge(withheld(marked(table)).dropna(), how="left", indicator=True)["_merge"]
        vectors = np.array(members).reshape(len(rows), -1) * (cells.ravel() > 0).astype(float)
        known = vectors[shown == "both"]
        left = np.abs(vectors - vectors @ np.linalg.pinv(known) @ known).max(axis=1)
        assert (left[table["n"].between(1, 4)] > 1e-6).all(), cells
        assert (shown == "both").all() or table["n"].between(1, 4).any()


def test_points_and_months_are_kept_five_apart():
    assert spaced([50, 47, 55, 55, 3, 98], [0, 100]).tolist() == [1, 0, 1, 1, 0, 0]
    days = np.array(
        ["2024-01-09"] * 3 + ["2024-03-02"] * 2 + ["2024-04-30"] * 6 + ["2024-06-01", "NaT"],
        "datetime64[D]",
    )
    assert runs_of_months(days).astype(str).tolist() == ["2024-03"] * 5 + ["2024-06"] * 7 + ["NaT"]


def test_two_patients_with_a_gap_do_not_follow_from_the_complete_ones():
    cohort, later = nodules(1500, 0), nodules(300, 1)
    cohort.loc[::10, "age"] = later.loc[:1, "age"] = np.nan
    check = selcp.fit(cohort, settings(data=FEATURES | {"missing": "median"})).check(later)
    shown = check.gap_coverage.query("of == 'all' and group == 'all'")
    assert check.patients - shown["n"].sum() >= 5 and len(shown) == 1


@pytest.mark.parametrize("has_record", [True, False])
def test_a_saved_formula_names_no_category_of_a_handful(tmp_path, has_record):
    cohort = nodules(1500, 0)
    cohort.loc[:2, "hospital"] = "zed"
    model = selcp.fit(cohort, settings(data=FEATURES | {"features": ["size", "hospital"]}))
    if not has_record:  # as one that an earlier release saved
        model = replace(model, about=replace(model.about, rarities=None))
    model.recalibrate(nodules(600, 1), update="intercept").save(tmp_path / "new")
    for text in (model.formula()["formula"].to_csv(), (tmp_path / "new/formula.csv").read_text()):
        assert "zed" not in text and "hospital=(rare)" in text and "hospital=west" in text
    assert model.formula()["formula"]["coefficient"].isna().sum() == 1
