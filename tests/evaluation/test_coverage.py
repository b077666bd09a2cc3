import numpy as np
import pytest
from helpers import clinic, run_once, study_on

from selcp.evaluation.coverage import pooled_table
from selcp.evaluation.replicates import replicate, replicate_seed


def test_fcr_is_the_mean_share_missed_with_an_empty_group_as_none(tmp_path):
    study, cohort, _ = study_on(clinic(), tmp_path, split={"test": 6}, conformal={"alpha": 0.4})
    missed = []
    for number in range(40):
        rows = run_once(study, cohort, replicate_seed(study.seed, number))
        rows = rows.labelled_frame(("selective", "posterior")).query("selected")
        missed.append(1 - rows["covered"].mean() if len(rows) else 0.0)
    pooled = pooled_table(replicate(study, cohort, range(40)), cohort.outcome, 6 / 400).set_index(
        ["method", "group"]
    )
    assert pooled.loc[("selective", "selected"), "fcr"] == pytest.approx(np.mean(missed))
    assert np.mean(missed) > 0.2
