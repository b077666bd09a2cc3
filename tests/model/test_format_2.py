"""Folders saved by release 0.2.0, beside the answers that it gave."""

import pandas as pd
import pytest
from helpers import ROOT

from selcp.cli.main import main

FIXTURES = ROOT / "tests/fixtures/format-2"
NAMES = sorted(path.name for path in FIXTURES.iterdir() if path.is_dir())


def scored(name, tmp_path):
    out = tmp_path / "out.csv"
    main(["predict", str(FIXTURES / name), str(FIXTURES / "new.csv"), "-o", str(out)])
    return pd.read_csv(FIXTURES / f"{name}.csv"), pd.read_csv(out)


@pytest.mark.parametrize("name", NAMES)
def test_a_model_keeps_its_id_selection_p_values_and_sets(tmp_path, name):
    before, now = scored(name, tmp_path)
    assert set(before) <= set(now)
    kept = before.filter(regex=r"^(id|model_id|risk|selected|side|set|p_.*|upper|references)$")
    pd.testing.assert_frame_equal(now[kept.columns], kept)
