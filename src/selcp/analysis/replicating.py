"""A whole study in memory, once or many times."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from selcp.analysis import tallying
from selcp.analysis.answering import Answered
from selcp.analysis.calibrating import calibrate
from selcp.analysis.cohort import Cohort
from selcp.analysis.encoding import fit_model_inputs
from selcp.analysis.fitted import Fitted
from selcp.analysis.risk import fit_risk
from selcp.analysis.splitting import divide_rest, sample_test
from selcp.analysis.training import fit_and_score

if TYPE_CHECKING:
    from selcp.study.schema import Study


def replicate_seed(seed: int, replicate: int) -> int:
    """Replicate 0 is the single run. The stride keeps nearby seeds from sharing replicates."""
    return (seed + replicate * 2_654_435_761) % 2**32


def fit(study: "Study", cohort: Cohort, seed: int) -> Fitted:
    """The workflow's steps, in its order, without the files between them."""
    split = divide_rest(
        cohort, sample_test(cohort, study.test_choice, seed), study.drawn_parts, seed
    )
    encoder = fit_model_inputs(cohort, split, study.pca, study.fits_model)
    matrix = encoder.transform(cohort)
    predictor, scores = fit_and_score(
        matrix, cohort, split, study.model, study.training_scores, seed
    )
    risk_model = fit_risk(cohort, split, study.risk)
    risk = risk_model.risk(cohort, scores)
    calibrations = calibrate(cohort, split, risk, scores, study.strata, seed)
    return Fitted(cohort, split, encoder, matrix, predictor, scores, risk_model, risk, calibrations)


def run_once(study: "Study", cohort: Cohort, seed: int) -> Answered:
    fitted = fit(study, cohort, seed)
    return fitted.answer_test(fitted.calibrated(study, seed))


def replicate(study: "Study", cohort: Cohort, numbers: Iterable[int]) -> pd.DataFrame:
    """Counts for each replicate, method, score and group."""
    ways = tallying.breakdowns(cohort, study.subgroups)
    done, counts = [], []
    for number in numbers:
        answered = run_once(study, cohort, replicate_seed(study.seed, number))
        marked = tallying.Marked.from_answers(answered, cohort)
        done.append(number)
        counts.append(marked.tally(ways))
    groups = marked.groups(ways)
    frame = tallying.counts_frame(pd.concat([groups] * len(done)), np.concatenate(counts))
    frame.insert(0, "replicate", np.repeat(done, len(groups)))
    frame.insert(1, "seed", np.repeat([replicate_seed(study.seed, n) for n in done], len(groups)))
    return frame
