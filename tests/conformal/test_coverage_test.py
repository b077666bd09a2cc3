import numpy as np
import pytest
from scipy.stats import beta, betabinom, binom

from selcp.conformal import coverage_test
from selcp.conformal.ranks import cutoff_rank

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def verdict(share, patients, *others):
    low = beta.ppf(0.025, share * patients, (1 - share) * patients + 1) if share else 0
    return coverage_test.verdict(share, low, patients, *others)


def words(patients, references, groups):
    shares = np.arange(patients + 1) / patients
    return np.array([verdict(share, patients, references, 0.1, groups).word for share in shares])


@pytest.mark.parametrize("references", [0, 9, 200, 100_000])
@pytest.mark.parametrize("patients", [1, 20, 5000])
def test_the_p_value_is_the_beta_binomial_tail(references, patients):
    model = betabinom(patients, 0.9 * (references + 1), 0.1 * (references + 1))
    for covered in (np.array([0, 0.7, 0.88, 0.95, 1]) * patients).astype(int):
        found = verdict(covered / patients, patients, references, 0.1, 1).p_value
        assert found == pytest.approx(model.cdf(covered), rel=1e-4, abs=1e-9)


@pytest.mark.parametrize("groups", [1, 4])
@pytest.mark.parametrize(("references", "patients"), [(19, 300), (200, 200), (1000, 30)])
def test_sound_models_rarely_fail_and_short_ones_rarely_hold(references, patients, groups):
    rank, covered = cutoff_rank(references, 0.1), np.arange(patients + 1)
    found = words(patients, references, groups)
    sound = betabinom.pmf(covered, patients, rank, references + 1 - rank)
    assert groups * sound[found == "fails"].sum() <= 0.05
    assert binom.pmf(covered, patients, 0.85)[found == "holds"].sum() <= 0.025


@pytest.mark.parametrize("groups", [1, 4])
def test_two_hundred_patients_catch_a_short_model_and_five_hundred_confirm_a_sound_one(groups):
    found, covered = words(200, 200, groups), np.arange(201)
    assert binom.pmf(covered, 200, 0.75)[found == "fails"].sum() >= 0.9
    assert binom.pmf(np.arange(501), 500, 0.9)[words(500, 200, groups) == "holds"].sum() >= 0.9


def test_few_patients_or_references_cannot_tell():
    for share, patients, references in [
        (np.nan, 0, 50),
        (1, 22, 500),
        (0.84, 10_000, 19),
        (0, 6, 500),
    ]:
        assert verdict(share, patients, references, 0.1, 1).word == "too few patients to tell"
    assert verdict(1, 23, 0, 0.1, 1).word == "holds"


def test_fractions_of_a_patient_fall_between_whole_ones():
    low, between, high = (verdict(n / 50, 50, 80.5, 0.1, 1).p_value for n in (40, 40.5, 41))
    assert low < between < high
