import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

from selcp.monitoring.shift import compare
from selcp.numerics.summary import Summary, summarise

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def weights(seed, count):
    return np.random.default_rng(seed).lognormal(4.3, 0.2, count)


@pytest.mark.parametrize("count", [1, 4, 5, 9, 10, 101])
def test_a_summary_holds_no_patients_value(count):
    values = weights(0, count)
    summary = summarise(values)
    held = [*summary.cuts, *summary.usual[:2], summary.mean or 0, summary.median or 0]
    assert not np.isclose(values[:, None], held, rtol=1e-9).any()
    assert bool(summary.cuts) == (count >= 5)
    assert summary == Summary(**json.loads(json.dumps(asdict(summary), allow_nan=False)))


@pytest.mark.parametrize("is_category", [False, True])
def test_a_few_odd_values_among_common_ones_leave_no_trace(is_category):
    common = np.repeat([0.0, 1.0], 10)
    assert summarise(np.append(common, [37, 38, 38, 90]), is_category) == summarise(
        np.append(common, [2, 5, 6, 1000]), is_category
    )


def test_a_number_reports_its_medians_difference_and_missing_share():
    known, batch = weights(1, 2000), 1.1 * weights(2, 1500)
    found = compare(summarise(known), np.append(batch, np.full(500, np.nan)), 10)
    difference = (batch.mean() - known.mean()) / np.sqrt((known.var() + batch.var()) / 2)
    expected = difference, np.median(known), np.median(batch)
    assert found.measure == "median"
    assert (found[0], found.known, found.batch) == pytest.approx(expected, rel=0.01)
    assert (found.known_missing, found.batch_missing) == (0, 0.25)
    assert found.is_clear and not found.is_out_of_range


def test_a_category_reports_the_share_that_moved_most():
    known, batch = np.repeat([0, 1, 2], [50, 30, 20]), np.repeat([0, 1, 2], [40, 10, 50])
    found = compare(summarise(known, True), batch, 1)
    assert found[:5] == pytest.approx((0.3 / np.sqrt((0.16 + 0.25) / 2), "share", 0.2, 0.5, 2))


@pytest.mark.parametrize(("missing", "tail"), [(0, "cdf"), (3, "cdf"), (25, "sf"), (40, "sf")])
def test_the_p_value_is_fishers(missing, tail):
    # With no values to compare, only the missing share is tested.
    batch = np.where(np.arange(40) < missing, np.nan, 1)
    found = compare(Summary(False, patients=100, missing=30), batch, 1)
    expected = getattr(hypergeom(140, 30 + missing, 40), tail)(missing - (tail == "sf"))
    assert found.p_value == pytest.approx(2 * expected)


def test_a_trifling_shift_is_not_clear_however_certain():
    found = compare(summarise(weights(3, 100_000)), 1.01 * weights(4, 100_000), 1)
    assert found.p_value < 1e-6 and not found.is_clear


@pytest.mark.parametrize("zeros", [0, 0.3])
@pytest.mark.parametrize("factor", [2.2, 1 / 2.2, 1 / 18, 0.1, 100])
def test_a_change_of_unit_is_out_of_range_despite_two_stray_rows(factor, zeros):
    known, batch = weights(5, 200), weights(6, 20)
    known[: int(200 * zeros)], batch[: int(20 * zeros)] = 0, 0
    batch[:-2] *= factor
    assert compare(summarise(known), batch, 30).is_out_of_range
    assert not compare(summarise(known), batch[1:], 30).is_out_of_range


def test_only_codes_that_were_hardly_seen_are_out_of_range():
    summary = summarise(np.arange(300) % 30, True)
    assert compare(summary, np.full(20, 99), 5).is_out_of_range
    assert not compare(summary, np.full(20, 7), 5).is_out_of_range


def test_another_code_beside_zero_is_no_change_of_unit():
    summary = summarise(np.repeat([0, 2], 100))
    assert not compare(summary, np.repeat([0, 1], [200, 50]), 5).is_out_of_range


def test_a_narrow_range_from_a_few_known_patients_stops_nothing():
    assert not compare(summarise(np.arange(5.0)), np.arange(3.0, 23), 5).is_out_of_range


@pytest.mark.parametrize(("known", "batch"), [(10, 20), (300, 20), (100, 300)])
def test_batches_like_the_cohort_are_not_stopped_and_rarely_flagged(known, batch):
    rng, found = np.random.default_rng(7), []
    for _ in range(500):
        values = rng.lognormal(1, 1, known + batch).round() * (rng.random(known + batch) < 0.8)
        found.append(compare(summarise(values[:known]), values[known:], 1))
    assert not any(shift.is_out_of_range for shift in found)
    assert np.mean([shift.is_clear for shift in found]) <= 0.01


@given(
    st.lists(st.sampled_from([np.nan, np.inf, 0, 0.1, 7, -1e9]), max_size=12),
    st.sampled_from([1, 5]),
    st.booleans(),
)
def test_any_column_can_be_compared_with_itself_and_with_nothing(values, copies, is_category):
    column = np.array(values * copies, dtype=float)
    summary = summarise(column, is_category)
    for batch in (column, column[:0]):
        found = compare(summary, batch, 1)
        assert not (found.is_clear or found.is_out_of_range)
        assert not abs(found.standardised_difference) > 0


def test_a_column_whose_median_stays_put_reports_its_means():
    known, batch = (np.arange(500) < ones for ones in (100, 200))
    shift = compare(summarise(known), batch, 1)
    assert shift.is_clear
    assert (shift.measure, shift.known, shift.batch) == ("mean", 0.2, 0.4)


@pytest.mark.parametrize(("gaps", "is_clear"), [(30, False), (100, True)])
def test_a_few_gaps_more_or_less_are_no_clear_shift(gaps, is_clear):
    known, batch = np.random.default_rng(0).normal(size=(2, 1000))
    known[:gaps] = np.nan
    assert compare(summarise(known), batch, 1).is_clear == is_clear
