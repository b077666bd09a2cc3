"""This folder's run has gaps, repeat rows, times and folds, so it also tests `selcp.fit`."""

import pytest
from helpers import assert_fit_gives_the_runs_model


@pytest.mark.parametrize(("study", "name"), [("study.yaml", "classes"), ("time.yaml", "time")])
def test_fit_in_python_gives_the_runs_model(results, study, name):
    assert_fit_gives_the_runs_model(results.parent, study, name)
