"""A short run of evidence/accuracy.py, without R."""

import numpy as np
import pytest
from helpers import ROOT


@pytest.mark.parametrize("kind", ["logistic", "cox", "linear"])
def test_the_draft_is_closer_to_a_curved_truth_than_straight_lines(monkeypatch, kind):
    monkeypatch.syspath_prepend(ROOT / "evidence")
    import accuracy

    monkeypatch.setattr(accuracy.shutil, "which", lambda program: None)
    tasks = [accuracy.simulated(kind, 4, 2000, np.random.default_rng(0))]
    excess = accuracy.excesses(tasks, 2000, [accuracy.best_losses(tasks[0])])
    assert 0 < 2 * excess["auto"] < min(excess[name] for name in ("one split", "plain", "ridge"))
