"""A short, seeded run of validation/sites.py."""

import pytest
from sites import new_site_coverage, unequal_range_coverage


@pytest.mark.parametrize("kind", ["classes", "number", "time"])
def test_the_guarantee_holds_over_unequal_new_sites_and_patients_pooled_fail(kind):
    for holds_at, should_hold in (("new_site", True), ("same_sites", False)):
        *groups, _ = new_site_coverage(kind, holds_at, 25)
        assert all(group.holds for group in groups) == should_hold
        assert groups[0].mean < 0.97  # it is not kept by ruling nothing out


@pytest.mark.parametrize("sites", [30, 400])
def test_the_range_of_coverage_at_a_new_site_allows_for_small_sites_that_fare_worse(sites):
    assert 0.88 < unequal_range_coverage(sites, 60).mean < 0.99
