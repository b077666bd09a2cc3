"""Holding out whole sites, and pooling what they show."""

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, TIMED
from scipy.stats import binom
from scipy.stats import t as student
from simulated_sites import NEW_SITE, network, sited_study, unequal
from sklearn.metrics import roc_auc_score

from selcp.cohort.feasibility import check_cohort
from selcp.errors import InputError
from selcp.evaluation import held_out as sites
from selcp.evaluation.evaluation import Evaluation
from selcp.evaluation.parts import part_rows
from selcp.evaluation.pooling import pooled_rows, shown_rows, with_failures
from selcp.metrics import binary
from selcp.metrics.meta_analysis import random_effects
from selcp.model.training import fit

OUTSIDE = {"model": {"kind": "column", "column": "p"}}


def held_out_whole(study, cohort):
    rows = sites.held_out_sites(study, cohort, range(20))
    fitted, own = fit(study, cohort, study.seed), rows["holds_at"] == study.conformal.holds_at
    return Evaluation.of_predictions(study, fitted.model, fitted.scored, rows[own])


def held_out(study, cohort):
    whole = held_out_whole(study, cohort)
    return part_rows(whole, dict(whole.sites()))


@pytest.mark.parametrize(("count", "fits"), [(4, 4), (20, 20), (400, 20)])
def test_each_site_is_held_out_once_and_whole_in_at_most_20_fits(
    tmp_path, monkeypatch, count, fits
):
    study, cohort = sited_study(
        network([1200 // count] * count), tmp_path, conformal={"smoothing": True}
    )
    tested = []

    def watched(*arguments):
        split = (fitted := fit(*arguments)).split
        assert not set(cohort.sites[split.test]) & set(cohort.sites[~split.test])
        tested.append(np.unique(cohort.sites[split.test]))
        return fitted

    monkeypatch.setattr(sites, "fit", watched)
    batches = [sites.held_out_sites(study, cohort, range(s, s + 5)) for s in range(0, 20, 5)]
    assert len(tested) == fits and sorted(np.concatenate(tested)) == list(range(count))
    assert [len(batch) for batch in batches] == [300] * 4


def test_a_sites_figures_are_those_of_its_own_patients(tmp_path):
    frame = network([300, 150, 80, 8, 3, 3])
    rows = shown_rows(held_out(*sited_study(frame, tmp_path, **OUTSIDE)))
    assert list(rows["site"].unique()) == ["H000", "H001", "H002", "H003"] and rows["n"].min() >= 5
    found = rows.set_index(["site", "measure"])
    for name, own in list(frame.groupby("hospital"))[:3]:
        ill, p = own["outcome"] == "ill", own["p"]
        variance, expected = (p * (1 - p)).sum(), p.sum()
        assert found.loc[(name, "AUROC"), "value"] == pytest.approx(roc_auc_score(ill, p))
        assert tuple(found.loc[(name, "O:E"), ["n", "events", "value", "se"]]) == pytest.approx(
            (
                len(own),
                ill.sum(),
                ill.sum() / expected,
                variance**0.5 / expected,
            )
        )
        assert found.loc[(name, "coverage: selected"), "n"] == (p >= 0.5).sum()
        assert found.loc[(name, "coverage: all/ill"), "n"] == ill.sum()
    assert found.loc["H003", "se"].isna().all()  # it expects under five events


@pytest.mark.parametrize(("tiny", "fewest"), [([3, 3], 3), ([3], 8)], ids=["counted", "exposed"])
def test_each_site_counts_once_in_coverage_unless_the_mean_would_expose_it(tmp_path, tiny, fewest):
    rows = held_out(*sited_study(network([300, 150, 80, 8, *tiny]), tmp_path))
    pooled = pooled_rows(rows, 4 + len(tiny), 0.9).set_index("measure")
    patients = 530 if tiny[1:] else 528  # two more are left out, to hide a lone site of three
    assert pooled.loc["AUROC", ["sites", "sites_left_out", "n"]].tolist() == [
        3,
        1 + len(tiny),
        patients,
    ]
    each = rows.loc[(rows["measure"] == "coverage: all") & (rows["n"] >= fewest), "value"]
    assert pooled.loc["coverage: all", "sites"] == len(each)
    assert pooled.loc["coverage: all", "value"] == pytest.approx(each.mean())


@pytest.mark.parametrize("small", [[], [0.5, 0.8, 1.0]])
def test_the_range_for_a_new_site_holds_the_mean_when_large_sites_never_miss(small):
    sizes = [100] * 6 + [10] * len(small)
    rows = pd.DataFrame({"value": [1.0] * 6 + small, "n": sizes, "effective_n": sizes})
    rows = rows.assign(measure="coverage: all", events=np.nan)
    (row,) = pooled_rows(rows, len(sizes), 0.9).itertuples()
    assert row.new_site_low <= row.ci_low < row.value <= row.new_site_high <= 1


@pytest.mark.parametrize(
    ("data", "blocks", "measures"),
    [
        (NUMERIC, {}, {"R²", "mean error", "calibration slope", "mean width: all"}),
        (TIMED, {}, {"AUROC", "O:E", "calibration slope", "coverage of the bound: selected"}),
        ({"outcome": "stage", "event": "late"}, {}, {"AUROC", "O:E", "coverage: all/middle"}),
        ({}, {"risk": {"column": "age"}, "selection": {"value": 65}}, {"O:E of the probability"}),
    ],
)
def test_every_kind_of_outcome_is_pooled(tmp_path, data, blocks, measures):
    study, cohort = sited_study(network([150] * 5, spread=0), tmp_path, data, **blocks)
    pooled = pooled_rows(held_out(study, cohort), 5, 0.9).set_index("measure")
    assert pooled.loc[list(measures), "value"].notna().all()
    assert pooled.loc["coverage: selected", "value"] > 0.85
    for measure in {"O:E", "calibration slope", "O:E of the probability"} & measures:
        assert 0.8 < pooled.loc[measure, "value"] < 1.25


def test_a_site_that_loses_more_patients_is_measured_by_its_own_censoring(tmp_path):
    frame = network([1500] * 3, spread=0)
    lost = np.ceil(np.random.default_rng(1).exponential(250, len(frame)))
    early = (frame["hospital"] == "H000") & (lost < frame["days"])
    frame = frame.assign(
        days=frame["days"].mask(early, lost), status=frame["status"].mask(early, "none")
    )
    rows = held_out(*sited_study(frame, tmp_path, TIMED)).set_index(["site", "measure"])
    assert rows.loc[("H000", "O:E"), "value"] == pytest.approx(1, abs=0.1)
    assert rows.loc[("H000", "O:E"), "se"] > 1.2 * rows.loc[("H001", "O:E"), "se"]
    worth = rows["effective_n"] / rows["n"]
    assert worth["H000", "coverage: all"] < 0.7 * worth["H001", "coverage: all"]


def test_a_sites_coverage_is_weighted_to_stand_for_all_of_its_own_patients(tmp_path):
    frame = network([1500] * 3, spread=0)
    lost = np.ceil(np.random.default_rng(1).exponential(250, len(frame)))
    early = (frame["hospital"] == "H000") & (lost < frame["days"])
    frame.loc[early, "days"], frame.loc[early, "status"] = lost[early], "none"
    for _, site in held_out_whole(*sited_study(frame, tmp_path, TIMED)).sites():
        assert site.answers.own["weight"].mean() == pytest.approx(1, abs=0.05)


def pooled_of(sites):
    """From each site's risks and outcomes."""
    rows = [
        (measure, len(risk), ill.sum(), *estimate)
        for risk, ill in sites
        for measure, estimate in binary.of_site(risk, ill, True).for_pooling.items()
    ]
    rows = pd.DataFrame(rows, columns=["measure", "n", "events", "for_pooling", "se"])
    return pooled_rows(rows, len(sites), 0.9).set_index("measure")


def sound_sites(sizes):
    rng = np.random.default_rng(0)
    risks = [1 / (1 + np.exp(-rng.normal(-1, 1.3, size))) for size in sizes]
    return [(risk, rng.random(len(risk)) < risk) for risk in risks]


def test_many_small_sites_of_a_perfect_model_pool_to_1():
    pooled = pooled_of(sound_sites(np.resize(np.arange(25, 60), 500)))
    for row in pooled.loc[["O:E", "calibration slope"]].itertuples():
        assert row.ci_low < 1 < row.ci_high < row.ci_low + 0.1


@pytest.mark.parametrize("measure", ["O:E", "calibration slope"])
def test_one_small_odd_site_does_not_sway_the_mean(measure):
    *large, (risk, _) = sound_sites([400] * 8 + [40])
    odd = risk, np.zeros(40, dtype=bool) if measure == "O:E" else risk > np.median(risk)
    before, after = (pooled_of(sites).loc[measure] for sites in (large, [*large, odd]))
    assert after["sites"] == 9 and abs(after["value"] - before["value"]) < 0.1


@pytest.mark.parametrize("mean", [0.6, 1.4])
def test_small_sites_show_the_spread_of_slopes_that_are_not_1(mean):
    rng, sites = np.random.default_rng(0), []
    for slope in rng.normal(mean, 0.25, 1000):
        odds = rng.normal(-1, 1.3, 50)
        sites.append((1 / (1 + np.exp(-odds)), rng.logistic(size=50) < slope * odds))
    row = pooled_of(sites).loc["calibration slope"]
    assert [row["value"], row["tau2"] ** 0.5] == pytest.approx([mean, 0.25], abs=0.05)


def test_a_few_alike_sites_do_not_promise_the_next():
    pooled = random_effects(np.full(4, 1.4), np.full(4, 0.1))
    assert pooled.new_site_low < 1.4 - 1.96 * 0.1 and pooled.high - pooled.low > 2 * 1.96 * 0.05


def test_the_other_setting_is_tried_only_where_it_could_run(tmp_path):
    def settings(count, **blocks):
        study, cohort = sited_study(network(unequal(count)), tmp_path, **blocks)
        return set(sites.held_out_sites(study, cohort, [0])["holds_at"])

    assert settings(30) == settings(30, conformal=NEW_SITE) == {"same_sites", "new_site"}
    assert settings(20) == settings(30, conformal={"delta": 0.1}) == {"same_sites"}


def test_the_site_is_no_feature_and_a_row_without_one_is_left_out(tmp_path):
    frame = network([40, 40])[["id", "hospital", "age", "outcome"]]
    frame.loc[3, "hospital"] = ""
    _, cohort = sited_study(frame, tmp_path, {"features": None})
    assert cohort.layout.inputs == ["age"] and 4 not in cohort.rows and len(cohort) == 79


@pytest.mark.parametrize(
    ("change", "data", "message"),
    [
        ({"hospital": "only"}, {}, "every patient is at 'only'"),
        ({"id": np.arange(80) % 40}, {}, "is at two sites, 'H000' and 'H001'"),
        ({}, {"features": ["age", "hospital"]}, "also a feature"),
        ({}, {"site": "id"}, "data.site and data.id"),
        ({}, {"site": "hospitl"}, "hospital"),
    ],
)
def test_sites_that_cannot_be_held_out_are_refused(tmp_path, change, data, message):
    with pytest.raises(InputError, match=message):
        check_cohort(*sited_study(network([40, 40]).assign(**change), tmp_path, data))


def shares(values, size=100):
    rows = pd.DataFrame({"value": values, "n": size, "effective_n": size})
    return pooled_rows(rows.assign(measure="coverage: all", events=np.nan), len(rows), 0.9).iloc[0]


def test_only_large_sites_under_the_target_are_counted_as_under_it():
    pooled = shares([0.8, 0.9, 0.93, 0.95, 0.99, 0.5], size=[100] * 5 + [10])
    assert pooled[["large_sites", "under_target", "lowest"]].tolist() == [5, 1, 0.8]


def test_the_range_of_coverage_from_few_sites_is_as_wide_as_students():
    pooled, t = shares([0.49, 0.5, 0.51, 0.5], size=2500), student.ppf(0.975, 2)
    error = np.sqrt(0.25 / 2500 / 4)  # the sites differ no more than by chance
    assert pooled["new_site_high"] - 0.5 == pytest.approx(t * error, rel=0.01)


def test_a_site_fails_only_if_it_is_clearly_far_off_among_so_many():
    def failing(sites, value, measure="coverage: selected"):
        rows = pd.DataFrame({"value": [value] + [0.9] * (sites - 1), "effective_n": 100.0})
        rows = rows.assign(measure=measure, se=0.05, for_pooling=rows["value"])
        return with_failures(rows, ["selected"], 0.9)["fails"].sum()

    assert 0.05 / 40 < binom.cdf(70, 100, 0.8) < 0.05 / 4
    assert [failing(4, 0.7), failing(40, 0.7), failing(4, 0.76)] == [1, 0, 0]
    assert failing(4, 0.5, "coverage: all") == 0
    assert [failing(4, ratio, "O:E") for ratio in (0.6, 0.75, 1.3, 1.5)] == [1, 0, 0, 1]
