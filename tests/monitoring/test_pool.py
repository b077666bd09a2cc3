"""Checks at several sites, pooled from their folders; and a model for new sites in service."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, ROOT, TIMED, saved_model, selcp
from simulated_nodules import fitted_model, nodules
from simulated_sites import NEW_SITE, network, sited_study, unequal

from selcp.errors import InputError
from selcp.report.check_folder import write_check
from selcp.report.pool_folder import pool_folders

HOSPITALS = network([300, 220, 160, 120], seed=5, spread=0.2, first=100)


def model_of(folder, data=None, **blocks):
    study, cohort = sited_study(network(unequal(50)), folder, data, **blocks)
    return saved_model(study, cohort, folder / "model")[0]


def checked(model, frame, folder):
    for name, patients in frame.groupby("hospital"):
        write_check(model.check(patients.drop(columns="hospital")), folder / name)
    return [folder / name for name in frame["hospital"].unique()]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return model_of(tmp_path_factory.mktemp("model"), conformal=NEW_SITE)


@pytest.fixture(scope="module")
def checks(model, tmp_path_factory):
    return checked(model, HOSPITALS, tmp_path_factory.mktemp("checks"))


def test_pooled_folders_give_what_all_the_patients_in_one_file_would(model, checks, tmp_path):
    done = selcp("pool", *checks, "-o", "pooled", cwd=tmp_path)
    assert (
        "at 4 sites, on 800 patients" in done.stdout
        and "At a new site, expect AUROC from" in done.stdout
    )
    assert "(a rough range, from 4 sites)" in done.stdout and "had not seen" not in done.stdout
    tables = {path.stem: pd.read_parquet(path) for path in tmp_path.glob("pooled/tables/*.parquet")}
    together = model.check(HOSPITALS)
    shown = together.sites["value"].notna()  # one file also has the sites' sum, so hides more
    pd.testing.assert_frame_equal(tables["sites"][shown], together.sites[shown], check_dtype=False)
    own = pd.read_parquet(checks[1] / "tables/risk_model.parquet").set_index("measure")
    for row in tables["sites"].query("site == 'H101' and measure in @own.index").itertuples():
        assert (row.value, row.ci_low, row.ci_high) == tuple(own.loc[row.measure].iloc[:3])
    for name in ("coverage", "ci_low"):
        assert tables["coverage"][name].tolist() == pytest.approx(together.coverage[name].tolist())
    assert tables["verdict"].set_index("question").loc["discrimination", "answer"] == "yes"
    page = (tmp_path / "pooled/report.html").read_text()
    assert page.count("<img") >= 4 and "on average over new sites, and not at each one" in page


def test_a_checks_folder_holds_no_patient(model, checks):
    patients = HOSPITALS[HOSPITALS["hospital"] == "H100"]
    risks = model.predict(patients)["risk"].to_numpy()
    for path in checks[0].rglob("*.*"):
        assert not re.search(rb"P5-\d{5}", path.read_bytes())
        if path.suffix == ".parquet":
            table = pd.read_parquet(path)
            assert not {"row", "line", "id"} & set(table)
            numbers = table.select_dtypes(float).to_numpy().ravel()
            # A median is some patient's value, but no table may list the values, or the extremes.
            for own in (risks, patients["marker"].to_numpy()):
                shown = np.isclose(own[:, None], numbers, rtol=1e-12, atol=0).any(axis=1)
                assert shown.sum() <= 10 and not shown[[own.argmin(), own.argmax()]].any(), (
                    path.name
                )
    assert pd.read_parquet(checks[0] / "tables/sites.parquet")["n"].min() >= 5


@pytest.mark.filterwarnings("error")
def test_many_sites_are_drawn_without_a_warning_and_no_tiny_one_is_named(model, tmp_path):
    many = network([3, 3, *[30] * 50], seed=4, first=300)
    folders = [tmp_path / "north", tmp_path / "south"]
    for folder, patients in zip(folders, (many[:756], many[756:]), strict=True):
        write_check(model.check(patients), folder)
    found = pool_folders(folders, tmp_path / "pooled")
    assert found.pool.frames["sites"]["site"].nunique() == 50
    assert "2 sites had under five patients" in (tmp_path / "pooled/report.html").read_text()
    written = [*tmp_path.rglob("*.csv"), *tmp_path.rglob("*.html")]
    text = "".join(re.sub(r"base64,[^\"]+", "", path.read_text()) for path in written)
    assert "H302" in text and "H300" not in text


def test_the_checks_of_release_0_3_0_are_pooled(tmp_path):
    folders = sorted((ROOT / "tests/fixtures/checks-0.3.0").iterdir())
    found = pool_folders(folders, tmp_path / "pooled")
    frames = found.pool.frames
    assert set(frames["checks"]["check"]) == {"east", "north", "south", "unread"}  # not `tiny`
    assert set(frames["pooled"]["sites"] + frames["pooled"]["sites_left_out"]) == {5}
    assert found.verdict.verdict.findings["data"].names == ("unread",)
    own = pd.read_parquet(folders[0] / "tables/risk_model.parquet").set_index("measure")
    ratio = frames["sites"].query("site == 'east' and measure == 'O:E'").iloc[0]
    assert [ratio["value"], ratio["for_pooling"]] == pytest.approx([own["value"]["O:E"]] * 2)
    assert found.verdict.verdict.answers["discrimination"] == "yes" and len(frames["calls"]) == 1


def test_each_site_is_told_what_to_do_and_their_calls_are_pooled(tmp_path):
    model, unread = fitted_model(), nodules(900, 4).astype({"size": str})
    unread.loc[300:, "size"] = "large"
    files = {"sound": nodules(5000, 1), "small": nodules(150, 2), "sicker": nodules(2500, 3, 1.5)}
    for name, frame in (files | {"unread": unread}).items():
        write_check(model.check(frame), tmp_path / name)
    found = pool_folders([tmp_path / name for name in [*files, "unread"]], tmp_path / "pooled")
    actions = found.pool.frames["actions"].set_index("site")
    assert actions["action"][[*files, "unread"]].tolist() == [
        *("use it", "collect more", "recalibrate", "correct the data")
    ]
    assert 300 < actions["more_patients"]["small"] < 5000
    assert "in “unread”" in found.summary() and found.verdict.verdict.answers["data"] == "no"
    everyone = pd.concat([*files.values(), nodules(900, 4)[:300]], ignore_index=True)
    wrong = (everyone["outcome"] == "ill")[model.predict(everyone)["call"] == "rule_out"]
    (calls,) = found.pool.frames["calls"].itertuples()
    assert (calls.n_called, calls.wrong) == pytest.approx((len(wrong), wrong.mean()))
    assert calls.ci_low > 0.15 and found.verdict.verdict.answers["calls"] == "no"
    (tmp_path / "sicker/tables/calls.parquet").unlink()
    fewer = pool_folders([tmp_path / name for name in files], tmp_path / "pooled")
    assert "To pool the calls of sicker" in fewer.summary()


def test_an_unclear_mean_asks_for_more_sites_and_not_for_more_patients(checks, tmp_path):
    said = " ".join(pool_folders(checks[:2], tmp_path / "pooled").verdict.table["text"])
    assert "too few sites" in said and "too few patients" not in said


def test_a_site_that_fails_is_named_although_the_mean_passes(model, checks, tmp_path):
    poor = network([300], seed=9, first=200)
    poor["outcome"] = np.random.default_rng(0).permutation(poor["outcome"])
    found = pool_folders([*checks, *checked(model, poor, tmp_path)], tmp_path / "pooled")
    assert "H200" in found.pool.failed_checks and found.actions[0]["site"] == "H200"
    lead = re.search(r'class="lead.*?</p>', (tmp_path / "pooled/report.html").read_text(), re.S)[0]
    assert "H200" in lead and "No fault was found" not in lead


@pytest.mark.parametrize("data", [NUMERIC, TIMED])
def test_other_kinds_of_outcome_are_pooled(tmp_path, data):
    frame = HOSPITALS[HOSPITALS["hospital"] > "H100"]
    found = pool_folders(checked(model_of(tmp_path, data), frame, tmp_path), tmp_path / "pooled")
    slope = found.pool.frames["pooled"].set_index("measure").loc["calibration slope"]
    assert slope["new_site_low"] < slope["ci_low"] < 1 < slope["ci_high"] < slope["new_site_high"]
    assert found.pool.frames["coverage"]["coverage"].between(0.8, 1).all()


def test_what_cannot_be_pooled_is_refused(model, checks, tmp_path):
    own = HOSPITALS[HOSPITALS["hospital"] == "H100"]
    write_check(model.check(own[::-1]), tmp_path / "shuffled")
    write_check(model.check(own[:20]), tmp_path / "january")
    write_check(model.check(own[40:].assign(hospital="X", id=range(260))), tmp_path / "most")
    write_check(model.recalibrate(own).check(HOSPITALS[300:520]), tmp_path / "other")
    shutil.copytree(checks[2], tmp_path / "old")
    (tmp_path / "old/tables/sites.parquet").unlink()
    for other, message in [
        (checks[0], "checks of the same patients"),
        (tmp_path / "shuffled", "checks of the same patients"),
        (tmp_path / "january", "both have the site 'H100'"),
        (tmp_path / "most", "the same patients, or mostly so"),
        (tmp_path / "other", "check one model at every site"),
        (tmp_path / "old", "run selcp check again"),
        (tmp_path, "not a folder that selcp check wrote"),
    ]:
        with pytest.raises(InputError, match=message):
            pool_folders([checks[0], checks[1], other], tmp_path / "pooled")
    with pytest.raises(InputError, match="choose another folder"):
        pool_folders(checks, checks[0])
    assert not (tmp_path / "pooled").exists()


def test_a_check_says_that_the_guarantee_is_an_average(model):
    one, all_four = model.check(HOSPITALS[:300]), model.check(HOSPITALS)
    assert any("not one for each site" in note for note in one.notes) and one.monitor.empty
    each = all_four.sites.query("measure == 'coverage: selected'")["value"]
    assert all_four.coverage.set_index("group").loc["selected", "coverage"] == pytest.approx(
        each.mean()
    )


def test_recalibrating_is_for_one_site_or_for_new_sites_by_what_the_file_holds(model):
    local = model.recalibrate(HOSPITALS[:300])
    assert not local.model.policy.conformal.by_site and "site" not in local.model.references.extra
    assert any("no longer for a new site" in note for note in local.notes)
    wider = model.recalibrate(network([60] * 12, seed=6), update="intercept")
    assert wider.model.policy.conformal.by_site
    assert wider.predict(HOSPITALS[:20].drop(columns="hospital"))["references"].max() == 12
    with pytest.raises(InputError, match="needs 9 sites, and the file has 4"):
        model.recalibrate(HOSPITALS)
