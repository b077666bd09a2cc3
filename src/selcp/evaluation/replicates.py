"""A whole study in memory, many times."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import sample_test
from selcp.evaluation.tallying import PatientTallies, breakdowns
from selcp.model.training import FittedSplit, fit
from selcp.study.schema import Study


def replicate_seed(seed: int, replicate: int) -> int:
    """Replicate 0 is the single run. The stride keeps nearby seeds from sharing replicates."""
    return (seed + replicate * 2_654_435_761) % 2**32


def fit_replicate(study: Study, cohort: Cohort, number: int) -> FittedSplit:
    seed = replicate_seed(study.seed, number)
    return fit(study, cohort, seed, sample_test(cohort, study.replicate_choice, seed))


def share_tested(study: Study, cohort: Cohort) -> float:
    """Of the patients or sites that can be tested, the share in one replicate: all, if given."""
    if cohort.given_parts is not None:
        return 1.0
    split = sample_test(cohort, study.replicate_choice, study.seed)
    return float(len(np.unique(cohort.clusters[split.test])) / (cohort.clusters.max() + 1))


def group_sizes(study: Study, cohort: Cohort) -> dict[str, float]:
    """The patients that replicates draw on, by class and subgroup, at a random visit of each."""
    if cohort.given_parts is not None:
        return {}
    shares = 1 / np.bincount(cohort.patients)[cohort.patients]
    return {
        way.name_of("all", level): float(shares[way.codes == code].sum())
        for way in breakdowns(cohort, study.subgroups)
        for code, level in enumerate(way.levels)
    }


def replicate(study: Study, cohort: Cohort, numbers: Iterable[int]) -> pd.DataFrame:
    """Counts for each replicate, method, score and group."""
    ways, tallies = breakdowns(cohort, study.subgroups), {}
    for number in numbers:
        tallied = PatientTallies.from_answers(
            fit_replicate(study, cohort, number).answer_test(), cohort
        )
        tallies[number] = tallied.tally(ways)
    frame = tallied.counts(ways, list(tallies.values()))
    frame.insert(0, "replicate", np.repeat(list(tallies), len(frame) // len(tallies)))
    frame.insert(1, "seed", replicate_seed(study.seed, frame["replicate"]))
    return frame
