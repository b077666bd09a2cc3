from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import NUMERIC, ROOT, TIMED, clinic, followed, saved_model, study_on
from scipy.stats import betabinom

import selcp
from selcp.cli.main import main
from selcp.files.atomic import sha256_of

OLD = ROOT / "tests/fixtures/format-1"


def site(count=600, seed=7, flipped=0.0):
    """Another hospital, where that share of the outcomes go the other way."""
    frame = followed(count, seed).assign(id=lambda frame: f"s{seed}-" + frame["id"])
    turned = np.random.default_rng(seed).random(count) < flipped
    frame.loc[turned, "outcome"] = frame["outcome"].map({"ill": "well", "well": "ill"})
    frame.loc[turned, "stay"] += 5
    frame.loc[turned, ["days", "status"]] = 3, "relapse"
    return frame.assign(seen=pd.date_range("2024-01-01", periods=count))


def model_in(folder, **blocks):
    return saved_model(*study_on(followed(1500), folder, **blocks)[:2], folder / "model")[0]


def run(folder, command, frame, output, *flags, model="model"):
    frame.to_csv(folder / "new.csv", index=False)
    main(
        [command, str(folder / model), str(folder / "new.csv"), "-o", str(folder / output), *flags]
    )


@pytest.mark.parametrize("data", [{}, NUMERIC, TIMED], ids=["classes", "numeric", "time"])
def test_a_model_holds_at_home_fails_elsewhere_and_is_mended_by_recalibration(tmp_path, data):
    model = model_in(tmp_path, data=data)
    assert model.check(site(1500)).verdict == "holds"
    elsewhere = site(1500, 8, flipped=0.3)
    assert model.check(elsewhere).verdict == "fails"
    mended = model.recalibrate(site(1500, 9, flipped=0.3))
    checked = mended.check(elsewhere)
    assert checked.verdict != "fails" and checked.coverage["coverage"].min() > 0.85
    mended.save(tmp_path / "new")
    again = selcp.load(tmp_path / "new")
    assert (again.model_id, again.parent_id) == (mended.model_id, model.model_id)
    before, after = model.predict(elsewhere), again.predict(elsewhere)
    pd.testing.assert_frame_equal(after[["risk", "selected"]], before[["risk", "selected"]])
    pd.testing.assert_frame_equal(after, mended.predict(elsewhere))


def test_each_promised_group_is_counted_as_a_user_would(tmp_path):
    model = model_in(tmp_path, subgroups=["sex"], conformal={"within_subgroups": True})
    frame = site()
    frame.loc[:9, "outcome"] = ["Pending", ""] * 5
    found = model.check(frame)
    rows = model.predict(frame)[10:].join(frame[["outcome", "sex"]])
    rows["covered"] = [row.outcome in row.set for row in rows.itertuples()]
    table = found.coverage.set_index("group")
    assert (found.pending, found.patients, len(table)) == (10, 590, 8)
    for group, query in {
        "selected/sex=male": "selected and sex == 'male'",
        "all/ill/sex=female": "outcome == 'ill' and sex == 'female'",
    }.items():
        assert (
            table.loc[group, ["n", "covered"]].tolist()
            == rows.query(query)["covered"].agg(["size", "sum"]).tolist()
        )
    assert table["references"].sum() == 2 * len(model.model.references)
    assert model.check(frame[10:22]).verdict == "too few patients to tell"


def test_a_group_fails_at_5_percent_divided_among_the_groups(tmp_path):
    model, spared, failed = model_in(tmp_path), 0, 0
    for flipped in np.linspace(0.02, 0.16, 8):
        frame = site(flipped=flipped)
        found = model.check(frame).coverage
        assert len(found) == 4
        ranks = found["references"] + 1
        p = betabinom.cdf(found["covered"].astype(int), found["n"], 0.9 * ranks, 0.1 * ranks)
        assert (found["verdict"] == "fails").tolist() == (p <= 0.05 / 4).tolist()
        spared, failed = spared + sum((p > 0.05 / 4) & (p <= 0.05)), failed + sum(p <= 0.05 / 4)
    assert spared and failed


def test_the_monitor_alarms_at_5_percent_divided_among_its_streams(tmp_path):
    found = model_in(tmp_path).check(site(900, flipped=0.35), date="seen").monitor
    assert found["stream"].nunique() == 4
    np.testing.assert_allclose(10 ** found["log10_alarm_level"], 4 / 0.05)
    highest = 10 ** found.groupby("stream")["log10_evidence"].cummax()
    assert set(found["alarm"][highest >= 80]) == {True}
    assert not found["alarm"][highest < 10].any()
    assert not found["alarm"][(highest >= 20) & (highest < 80)].all()


def test_the_command_writes_its_folder_and_exits_with_3_when_a_promise_fails(tmp_path, capsys):
    model_in(tmp_path)
    run(tmp_path, "check", site(), "check")
    with pytest.raises(SystemExit, match=r"^3$"):
        run(tmp_path, "check", site(flipped=0.4), "check", "--date", "seen")
    assert "Alarm: scores had risen" in capsys.readouterr().out
    tables = {path.stem for path in tmp_path.glob("check/tables/*.parquet")}
    assert tables >= {"coverage", "risk_model", "thresholds", "drift", "monitor"}
    assert "s7-" not in (tmp_path / "check/report.html").read_text()
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/report.html").write_text("mine")
    with pytest.raises(SystemExit, match="not a check's"):
        run(tmp_path, "check", site(), "mine")


def test_a_check_has_figure_files_and_keeps_none_of_an_earlier_check(tmp_path):
    model_in(tmp_path)
    run(tmp_path, "check", site(), "check")
    figures = tmp_path / "check/figures"
    assert {path.stem for path in figures.glob("*.png")} == {"roc", "calibration", "net_benefit"}
    (figures / "mine.png").touch()
    with suppress(SystemExit):
        run(tmp_path, "check", site().query("outcome == 'well'"), "check")
    assert (figures / "mine.png").exists() and not list(figures.glob("roc.*"))
    (tmp_path / "paper/figures").mkdir(parents=True)
    (tmp_path / "paper/figures/roc.png").touch()
    with pytest.raises(SystemExit, match="not a check's"):
        run(tmp_path, "check", site(), "paper")


def test_the_monitor_finds_when_things_changed_and_keeps_its_past(tmp_path):
    model, frame = model_in(tmp_path), site(900)
    frame[600:] = site(900, flipped=0.4)[600:]
    early, late = (
        model.check(rows.sample(frac=1, random_state=0), date="seen").monitor
        for rows in (frame[:600], frame)
    )
    assert not early["alarm"].any()
    assert frame["seen"][600] < late.query("alarm")["date"].min() < frame["seen"][750]
    shared = early.merge(late, on=["stream", "patients"])
    assert len(shared) > 200
    np.testing.assert_allclose(shared["log10_evidence_x"], shared["log10_evidence_y"])


@pytest.mark.parametrize("ids", [True, False])
def test_a_patient_who_is_listed_twice_enters_once(tmp_path, ids):
    frame = site() if ids else site().drop(columns="id")
    found = model_in(tmp_path).check(pd.concat([frame, frame]))
    assert (
        found.monitor.groupby("stream")["patients"].max()[["selected", "unselected"]].sum()
        == found.patients
        <= 600
    )


def test_where_sides_move_everyone_is_one_stream(tmp_path):
    model = model_in(tmp_path, selection={"rule": "top_k", "k": 30})
    assert set(model.check(site()).monitor["stream"]) == {"all", "all/ill", "all/well"}


def test_drift_names_what_moved_and_by_how_much(tmp_path):
    model = model_in(tmp_path)
    assert not model.check(site()).drift["shifted"].any()
    older = site(1500).query("age >= 58")
    drift = model.check(older).drift.query("shifted").set_index("name")
    assert set(drift.index) == {"age", "risk", "outcome"}
    assert drift.loc["age", "new"] == older["age"].median()
    assert (
        model.predict(older)["batch_shift"]
        .str.contains(f"age (median {older['age'].median():g}, against 60)", regex=False)
        .all()
    )


def test_a_changed_unit_stops_a_batch_until_it_is_accepted(tmp_path, capsys):
    model = model_in(tmp_path)
    batch = site(25).eval("marker = marker * 4.5")
    with pytest.raises(SystemExit, match=r"marker \(median 1\d.*against 2\.\d+\).*--accept-shift"):
        run(tmp_path, "predict", batch, "out.csv")
    assert not (tmp_path / "out.csv").exists()
    run(tmp_path, "predict", batch, "out.csv", "--accept-shift")
    assert "differs clearly from the calibration patients: marker" in capsys.readouterr().err
    assert len(model.predict(batch[:19])) == 19
    with pytest.raises(selcp.InputError, match="unit has changed"):
        model.recalibrate(batch)


def test_recalibration_names_short_groups_and_changes_no_folder(tmp_path, capsys):
    model_in(tmp_path)
    before = sha256_of(tmp_path / "model")
    few = pd.concat([site().query("outcome == 'well'")[:60], site().query("outcome == 'ill'")[:3]])
    run(tmp_path, "recalibrate", few, "new")
    assert "ill has 3 of the 9 references that it needs; about 193 more" in capsys.readouterr().out
    for output in ("new", "model", "model/inside"):
        with pytest.raises(SystemExit, match=r"exists|inside the model"):
            run(tmp_path, "recalibrate", few, output)
    assert sha256_of(tmp_path / "model") == before


def test_a_folder_of_format_1_can_be_checked_and_made_guarded(tmp_path):
    old = selcp.load(OLD / "density")
    found = old.check(site())
    assert found.coverage["group"].tolist() == ["selected", "unselected"]
    assert any("no summaries of the features" in note for note in found.notes)
    run(
        tmp_path,
        "recalibrate",
        site(),
        "new",
        "--method",
        "guarded",
        "--alpha",
        "0.05",
        model=OLD / "density",
    )
    new = selcp.load(tmp_path / "new")
    assert new.model.policy.conformal.alpha == 0.05
    assert (
        new.predict(clinic(9))[["method", "probability"]].dropna()["method"].tolist()
        == ["guarded"] * 9
    )
    with pytest.raises(selcp.InputError, match="--outcome"):
        selcp.load(OLD / "numeric").check(site())
    assert selcp.load(OLD / "numeric").check(site(), outcome="stay").verdict != "fails"


def test_one_patient_can_be_a_dict_or_a_series(tmp_path):
    model, frame = model_in(tmp_path), site(3)
    expected = model.predict(frame[2:])
    pd.testing.assert_frame_equal(model.predict(frame.iloc[2]), expected)
    pd.testing.assert_frame_equal(
        model.predict(frame.iloc[2].to_dict()), expected.reset_index(drop=True)
    )


def test_the_workbook_is_fit_to_read_and_explains_itself(tmp_path):
    model = model_in(tmp_path, data=TIMED, calls={"rule_in": 0.2})
    run(tmp_path, "predict", site(30), "out.xlsx")
    sheet, about = openpyxl.load_workbook(tmp_path / "out.xlsx").worksheets
    header, legend = [cell.value for cell in sheet[1]], dict(about.values)
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("B2", sheet.dimensions)
    assert sheet.cell(2, header.index("risk") + 1).number_format == "0.000"
    assert header[:6] == ["id", "answer", "selected", "call", "probability", "warning"]
    collapsed = [group for group in sheet.column_dimensions.values() if group.hidden]
    assert {group.outlineLevel for group in collapsed} == {1}
    assert (min(g.min for g in collapsed), max(g.max for g in collapsed)) == (7, len(header))
    assert all(legend[name] for name in header)
    assert legend["Model"] == model.model_id
    with pytest.raises(SystemExit, match="40,000 characters"):
        run(tmp_path, "predict", site(1).assign(id="x" * 40_000), "out.xlsx", "--overwrite")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active.max_row == 31


@pytest.mark.parametrize(
    ("keys", "change", "named"),
    [
        ({}, {"status": {"none": "2"}}, "'status' holds '2'"),
        ({"censored": ["none"]}, {"status": {"none": "censored"}}, "holds 'censored'"),
        ({"competing": {"died": ["True"]}}, {"died": {True: "dead"}}, "'died' holds 'dead'"),
    ],
)
def test_an_ending_that_the_study_never_had_is_not_guessed(tmp_path, keys, change, named):
    model = model_in(tmp_path, data=TIMED | keys)
    assert model.check(site()).patients == 600
    for use in (model.check, model.recalibrate):
        with pytest.raises(selcp.InputError, match=named):
            use(site().replace(change))


def test_a_missing_time_is_not_a_pending_outcome_and_another_unit_of_time_is_named(tmp_path):
    model, frame = model_in(tmp_path, data=TIMED), site()
    found = model.check(frame.assign(days=frame["days"].mask(frame.index < 7)))
    assert (found.pending, found.left_out) == (0, {"missing days": 7})
    assert "follow-up (median" in model.recalibrate(frame.eval("days = days * 4")).notes[0]
    assert "follow-up" not in " ".join(model.recalibrate(frame).notes)


def test_another_unit_of_a_numeric_outcome_stops_a_recalibration(tmp_path):
    with pytest.raises(selcp.InputError, match=r"outcome \(median.*a unit has changed"):
        model_in(tmp_path, data=NUMERIC).recalibrate(site().eval("stay = stay * 24"))


@pytest.mark.parametrize("accept_shift", [False, True])
def test_a_code_for_a_gap_never_becomes_a_reference(tmp_path, accept_shift):
    frame = site(1500)
    frame.loc[::100, "marker"] = 999
    new = model_in(tmp_path).recalibrate(frame, accept_shift=accept_shift)
    assert "rows: a value far from the training range" in new.notes[0]
    assert 1480 <= len(new.model.references) <= 1485
    assert "ruled out" in new.predict(frame[:1])["status"][0]


def test_patients_with_absurd_values_do_not_prop_up_a_verdict(tmp_path):
    model, frame = model_in(tmp_path), site(1500, flipped=0.3)
    frame.loc[300:, "marker"] = 500
    assert model.check(frame).verdict == "fails"
    with pytest.raises(SystemExit, match=r"^3$"):
        run(tmp_path, "check", site().eval("age = age * 12"), "check")
    assert "holds" not in set(pd.read_csv(tmp_path / "check/tables/coverage.csv")["verdict"])


def test_a_subgroup_that_a_site_lacks_is_named(tmp_path):
    model = model_in(tmp_path, subgroups=["sex"], conformal={"within_subgroups": True})
    women = site(900).query("sex == 'female'")
    assert "sex=male has fewer than 5 references" in model.recalibrate(women).notes[-1]
    assert any("sex=male has too few" in note for note in model.check(women).notes)


def test_a_rule_out_rule_is_judged_with_the_riskier_as_positive(tmp_path):
    model = model_in(tmp_path, selection={"rule": "threshold", "value": 0.2, "end": "low"})
    frame = site()
    cleared = frame["outcome"][model.predict(frame)["selected"]]
    own = model.check(frame).thresholds.query("own").set_index("measure")
    assert own["value"]["NPV"] == pytest.approx((cleared == "well").mean())
    with pytest.raises(selcp.InputError, match="between 0 and 1"):
        model.check(frame, thresholds=[10])


def test_probabilities_given_to_a_model_of_percentages_clear_nobody(tmp_path):
    study, cohort, _ = study_on(
        clinic(900).eval("p = p * 100"),
        tmp_path,
        data={"features": None},
        model={"kind": "column", "column": "p", "scale": "percent"},
        selection={"rule": "threshold", "value": 20},
    )
    model = saved_model(study, cohort, tmp_path / "model")[0]
    assert "read in percent" in model.predict({"p": 0.91})["warning"][0]
    assert set(model.predict({"p": [0.91, 0.73, 0.8]})["set"].map(len)) == {2}
    assert set(model.predict({"p": [0.91, 35]})["warning"]) == {""}


def test_a_slip_takes_nobodys_place_in_the_top_k(tmp_path):
    model, frame = model_in(tmp_path, selection={"rule": "top_k", "k": 20}), site(100)
    frame.loc[:9, "marker"] = 500
    answers = model.predict(frame)
    assert answers["status"][:10].str.startswith("not ranked").all()
    assert answers["selected"][10:].tolist() == model.predict(frame[10:])["selected"].tolist()


@pytest.mark.parametrize("end", ["high", "low"])
def test_a_doubtful_value_may_flag_a_patient_but_never_reassures(tmp_path, end):
    model = model_in(tmp_path, selection={"rule": "threshold", "value": 0.5, "end": end})
    rows = model.predict(site(3).assign(marker=[-99, 99, 4]))
    assert rows["selected"].isna().tolist() == rows["side"].isna().tolist() == [True, False, False]
    assert rows["selected"][1] == (end == "high")


def test_a_value_well_below_the_range_is_named_and_a_negative_code_is_doubted(tmp_path):
    frame = followed(1500).assign(packs=np.resize([0, 10, 40, 80], 1500))
    frame["size"] = np.resize(np.linspace(2.4, 30, 50), 1500)
    study, cohort, _ = study_on(frame, tmp_path, data={"features": ["size", "packs"]})
    model = saved_model(study, cohort, tmp_path / "model")[0]
    rows = model.predict(pd.DataFrame({"size": [2.3, 1.5, 9], "packs": [0, 0, -9]}))
    assert rows["warning"][:2].tolist() == [
        "",
        "size is below the training range (2.4 to 30): check its unit",
    ]
    assert (rows["status"] == "ok").tolist() == [True, True, False]


def test_a_check_that_can_score_few_of_the_rows_does_not_pass(tmp_path):
    model_in(tmp_path)
    frame = site()
    frame.loc[100:, "sex"] = "F"
    with pytest.raises(SystemExit, match="3"):
        run(tmp_path, "check", frame, "checked")
    assert "Most rows could not be scored" in (tmp_path / "checked/report.html").read_text()
    run(tmp_path, "check", frame[:150], "checked")


def test_the_worst_case_gives_only_the_bounds_of_a_probability(tmp_path):
    rows = model_in(tmp_path, data=TIMED, conformal={"censoring": "worst_case"}).predict(site(50))
    assert rows["probability"].isna().all()
    assert (rows["probability_low"] < rows["probability_high"]).all()


@pytest.mark.parametrize("data", [{}, NUMERIC, TIMED], ids=["classes", "numeric", "time"])
def test_a_batch_in_which_nobody_can_be_scored_gets_its_statuses(tmp_path, data):
    model = model_in(tmp_path, data=data)
    assert model.predict(site(2).assign(age=np.nan))["status"].tolist() == ["missing age"] * 2
    assert model.predict(site(2)[:0]).empty


@pytest.mark.parametrize("kind", ["timedelta64[ns]", object])
def test_a_duration_is_in_days(tmp_path, kind):
    model, frame = model_in(tmp_path, data=TIMED), site()
    spans = frame.assign(days=pd.to_timedelta(frame["days"], "D").astype(kind))
    pd.testing.assert_frame_equal(model.check(spans).coverage, model.check(frame).coverage)


def test_a_recalibration_takes_its_privacy_from_its_parent_and_its_file(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr("selcp.files.access.denied", lambda source, _: seen.append(source) or 0)
    site().to_csv(tmp_path / "new.csv")
    model_in(tmp_path).recalibrate(tmp_path / "new.csv").save(tmp_path / "new")
    assert [path.name for path in seen] == ["model", "new.csv"]
