"""A large matrix is worked through in blocks, which must change no result."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import selcp
from selcp.model import encoding, scorer
from selcp.numerics import arrays

OUTCOMES = {
    "classes": {"outcome": "ill", "event": "1"},
    "time": {"outcome": "ill", "event": "1", "time": "days", "horizon": 300},
    "number": {"outcome": "days"},
}


def patients(count, seed):
    rng = np.random.default_rng(seed)
    marker = rng.normal(size=count)
    return pd.DataFrame(
        {
            "marker": marker,
            "ward": rng.choice(list("abcdefg"), count),
            "ill": (marker > rng.logistic(size=count)) * 1,
            "days": np.ceil(rng.exponential(500, count)),
        }
    )


@pytest.mark.parametrize("kind", OUTCOMES)
def test_small_blocks_give_the_answers_of_one_block(monkeypatch, kind):
    study = {"data": OUTCOMES[kind] | {"features": ["marker", "ward"]}}
    whole = selcp.fit(patients(600, 0), study).predict(patients(101, 1))
    for module in (encoding, scorer):
        monkeypatch.setattr(module, "row_blocks", partial(arrays.row_blocks, cells=200))
    monkeypatch.setattr(arrays, "IN_CACHE", 200)
    pieced = selcp.fit(patients(600, 0), study).predict(patients(101, 1))
    assert whole["risk"].nunique() > 90
    pd.testing.assert_frame_equal(*(one.drop(columns="model_id") for one in (pieced, whole)))
