"""A whole study in memory, many times."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.evaluation.tallying import Marked, breakdowns
from selcp.fitting.training import fit

if TYPE_CHECKING:
    from selcp.study.schema import Study


def replicate_seed(seed: int, replicate: int) -> int:
    """Replicate 0 is the single run. The stride keeps nearby seeds from sharing replicates."""
    return (seed + replicate * 2_654_435_761) % 2**32


def replicate(study: "Study", cohort: Cohort, numbers: Iterable[int]) -> pd.DataFrame:
    """Counts for each replicate, method, score and group."""
    ways, tallies = breakdowns(cohort, study.subgroups), {}
    for number in numbers:
        answered = fit(study, cohort, replicate_seed(study.seed, number)).answer_test()
        marked = Marked.from_answers(answered, cohort)
        tallies[number] = marked.tally(ways)
    frame = marked.counts(ways, list(tallies.values()))
    frame.insert(0, "replicate", np.repeat(list(tallies), len(frame) // len(tallies)))
    frame.insert(1, "seed", replicate_seed(study.seed, frame["replicate"]))
    return frame
