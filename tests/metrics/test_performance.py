import numpy as np
import pytest
from scipy.stats import binomtest

from selcp.cli.main import main
from selcp.conformal.planning import patients_to_yield, references_for_tolerance
from selcp.numerics.sampling import stratified_sample
from selcp.numerics.uncertainty import exact_interval, pooled_ratio


@pytest.mark.parametrize("covered", [0, 23, 31])
def test_exact_interval_matches_scipy(covered):
    found = exact_interval(np.array(covered), np.array(31))
    np.testing.assert_allclose(found, binomtest(covered, 31).proportion_ci(), atol=1e-9)


def test_monte_carlo_error_is_the_spread_of_pooled_coverage():
    rng = np.random.default_rng(2)
    n = rng.poisson(30, size=(2000, 50))
    covered = rng.binomial(n, rng.beta(18, 2, size=n.shape))
    pooled, errors = np.array([pooled_ratio(c, k) for c, k in zip(covered, n, strict=True)]).T
    assert errors.mean() == pytest.approx(pooled.std(), rel=0.06)


def test_stratified_sample_is_proportional_and_fair():
    rng, strata = np.random.default_rng(3), np.repeat([0, 1, 2], [50, 17, 3])
    samples = np.array([stratified_sample(strata, 10, rng) for _ in range(4000)])
    assert set((strata[samples] == 1).sum(axis=1)) == {2, 3}
    np.testing.assert_allclose(np.bincount(samples.ravel()) / 4000, 1 / 7, atol=0.025)


def test_the_planned_sizes_hold_in_simulation_and_smaller_ones_do_not():
    rng, needed = np.random.default_rng(4), references_for_tolerance(0.1, 0.05, 0.9)

    def close(n):
        coverage = np.sort(rng.random((20_000, n)))[:, -((n + 1) // 10)]
        return np.mean(np.abs(coverage - 0.9) <= 0.05)

    assert close(needed) > 0.893 > close(int(0.8 * needed))
    patients = patients_to_yield(needed, 0.3, 0.9)
    enough = [np.mean(rng.binomial(n, 0.3, 100_000) >= needed) for n in (patients, patients - 3)]
    assert enough[0] > 0.897 > enough[1]


def test_plan_prints_each_class(capsys):
    main(["plan", "--share", "0.3", "--prevalence", "0.8"])
    line = next(line for line in capsys.readouterr().out.splitlines() if "without it" in line)
    assert f"{patients_to_yield(references_for_tolerance(0.1, 0.05, 0.9), 0.06, 0.9):,}" in line
