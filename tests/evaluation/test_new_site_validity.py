"""A short, seeded run of validation/sites.py."""

import pytest
from sites import new_site_coverage


@pytest.mark.parametrize("kind", ["classes", "number", "time"])
def test_the_guarantee_holds_over_unequal_new_sites_and_patients_pooled_fail(kind):
    for holds_at, should_hold in (("new_site", True), ("same_sites", False)):
        *groups, _ = new_site_coverage(kind, holds_at, 25)
        assert all(group.holds for group in groups) == should_hold
        assert groups[0].mean < 0.97  # it is not kept by ruling nothing out
