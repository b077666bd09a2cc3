"""A large matrix is worked through in blocks, which must change no result."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import selcp
from selcp.model import encoding, scorer
from selcp.numerics import arrays
from selcp.service import scoring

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


RULES = {
    "the default": {},
    "a learnt cut, smoothed": {
        "selection": {"rule": "sensitivity", "target": 0.8},
        "conformal": {"smoothing": True},
    },
    "a column with gaps": {
        "selection": {"rule": "any", "conditions": [{"from": 0.6}, {"column": "days", "from": 900}]}
    },
    "the top of a batch": {"selection": {"rule": "top_k", "k": 10}},
}


@pytest.mark.parametrize("rule", RULES)
def test_a_file_scored_in_blocks_keeps_each_row_and_its_reason(monkeypatch, rule):
    data = OUTCOMES["classes"] | {"features": ["marker", "ward"]}
    model, new = selcp.fit(patients(600, 0), {"data": data} | RULES[rule]), patients(101, 1)
    new.loc[:8, "ward"], new.loc[30::9, "days"], new.loc[50, "marker"] = "unseen", np.nan, 99.0
    whole = model.predict(new)
    monkeypatch.setattr(scoring, "PATIENTS_AT_ONCE", 7)
    assert whole["status"].nunique() >= 3
    pd.testing.assert_frame_equal(model.predict(new), whole)
