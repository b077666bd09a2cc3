"""tables/pooled against R's metafor. `make test-r` asks R afresh."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from selcp.evaluation.pooling import pooled_rows

FOLDER = Path(os.environ.get("SELCP_R_VALUES", Path(__file__).parent))
BACK = {"AUROC": expit, "O:E": np.exp, "calibration slope": np.asarray}


@pytest.mark.parametrize("case", json.loads((FOLDER / "pooling.json").read_text()))
def test_pooled_values_equal_metafors(case):
    rows = pd.concat(
        pd.DataFrame({"measure": name, "value": back(case["value"]), "se": case["se"]})
        for name, back in BACK.items()
    ).assign(n=50, events=20)
    for row in pooled_rows(rows, len(case["se"]), 0.9).itertuples():
        *mean, tau2, low, high = [*case["pooled"], np.nan, np.nan][:6]
        found = [row.value, row.ci_low, row.ci_high, row.new_site_low, row.new_site_high]
        assert found == pytest.approx(BACK[row.measure]([*mean, low, high]), rel=1e-6, nan_ok=True)
        assert row.tau2 == pytest.approx(tau2, abs=1e-8)
