import numpy as np
import pytest
from simulated_follow_up import HORIZON, followed

from selcp.conformal import time_bound
from selcp.conformal.time_bound import SortedTimes, lower_bound, time_scores
from selcp.survival.censoring import fit_censoring
from selcp.survival.curves import time_grid
from selcp.survival.hazards import fit_hazards

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
GRID = time_grid(HORIZON)


def test_scores_read_the_hazard_at_the_end_of_the_step():
    time, status = np.array([0, 0.05, 0.06, 5, 6, 1, 1, 5]), np.array([1, 1, 1, 1, 1, 2, 0, 0])
    arguments = (np.zeros(8), np.arange(101.0), time, status, HORIZON)
    never = np.inf
    assert time_scores(*arguments).tolist() == [1, 1, 2, 100, never, never, never, never]
    assert time_scores(*arguments, worst_case=True)[4:].tolist() == [never, never, 20, never]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("references", [0, 8, 9, 99])
def test_the_bound_is_the_first_step_not_ruled_out(references, weighted, monkeypatch):
    monkeypatch.setattr(time_bound, "IN_CACHE", 1600)
    rng = np.random.default_rng(0)
    baseline = np.append(0, np.cumsum(rng.poisson(1, 100))) / 64
    z = np.where(rng.random(references) < 0.6, rng.choice(baseline, references), np.inf)
    log_hazard = rng.integers(-4, 3, 50).astype(float)
    weights = rng.choice([0.0, 1.0, 2.5], references) if weighted else np.ones(references)
    own = 1 + weighted * np.cumsum(rng.random((50, 101)), axis=1) / 20

    def literal(patient):
        for step in range(100):
            hazard, v = baseline[step + 1] * np.exp(log_hazard[patient]), own[patient, step + 1]
            if (v + weights[z <= hazard].sum()) / (v + weights.sum()) > 0.1:
                return GRID[step]
        return HORIZON

    found = lower_bound(
        SortedTimes.of(z, weights), log_hazard, baseline, own.__getitem__, HORIZON, 0.1
    )
    assert found.tolist() == [literal(patient) for patient in range(50)]


def coverage(draw, form, repeats=25):
    """The share of new high-risk patients whose event does not come by their bound."""
    rng, covered = np.random.default_rng(1), []
    for _ in range(repeats):
        training, known, new = draw(rng, 300), draw(rng, 1500), draw(rng, 1000)
        hazards = fit_hazards(training.x, training.time, training.status, HORIZON, 1.0)
        censoring, weights = fit_censoring(known.columns, known.time, known.status, HORIZON)
        log_hazard, side = (
            hazards.log_hazards(known.x)[:, 0],
            hazards.log_hazards(known.x)[:, 0] > 0,
        )
        z = time_scores(
            log_hazard,
            hazards.baseline,
            known.time,
            known.status,
            HORIZON,
            worst_case=form == "worst case",
        )
        given, own = np.ones(side.sum()), np.ones((1000, 101)).__getitem__
        if form == "weighted":
            given, own = weights[side], censoring.on_grid(new.columns)
        theirs = hazards.log_hazards(new.x)[:, 0]
        bound = lower_bound(
            SortedTimes.of(z[side], given), theirs, hazards.baseline, own, HORIZON, 0.3
        )
        covered.append(np.mean((new.event_time > bound)[theirs > 0]))
    return np.mean(covered)


@pytest.mark.parametrize(
    ("censoring", "competing"),
    [("heavy", False), ("by risk", True), ("bent", False), ("administrative", False)],
)
def test_the_weighted_bound_covers_the_true_time_and_no_more(censoring, competing):
    found = coverage(lambda rng, count: followed(rng, count, censoring, competing), "weighted")
    assert 0.685 < found < 0.73


def test_the_weighted_bound_covers_tied_times():
    assert coverage(lambda rng, count: followed(rng, count, "tied"), "weighted") > 0.685


def test_counting_the_censored_as_event_free_does_not_cover():
    found = coverage(lambda rng, count: followed(rng, count, "heavy"), "censored are event-free")
    assert found < 0.685


def test_only_the_worst_case_survives_patients_who_leave_just_before_their_event():
    def draw(rng, count):
        cohort, leaves = followed(rng, count, "none"), rng.random(count) < 0.4
        return cohort._replace(time=cohort.time * (1 - 0.1 * leaves), status=1 - leaves)

    assert coverage(draw, "worst case") > 0.685 > coverage(draw, "weighted")
