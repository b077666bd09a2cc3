"""tables/pooled against R's metafor. `make test-r` asks R afresh."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from selcp.evaluation.pooling import pooled_rows

FOLDER = Path(os.environ.get("SELCP_R_VALUES", Path(__file__).parent))


@pytest.mark.parametrize("case", json.loads((FOLDER / "pooling.json").read_text()))
def test_pooled_values_equal_metafors_and_the_range_an_integral(case):
    rows = pd.DataFrame({"for_pooling": expit(case["value"]), "se": case["se"]})
    rows = rows.assign(measure="AUROC", n=50, events=20)
    (row,) = pooled_rows(rows, len(rows), 0.9).itertuples()
    *mean, tau2, low, high = [*case["pooled"], np.nan, np.nan][:6]
    assert [row.value, row.ci_low, row.ci_high] == pytest.approx(expit(mean), rel=1e-6)
    assert row.tau2 == pytest.approx(tau2, abs=1e-8)
    found = logit([row.new_site_low, row.new_site_high])
    assert found == pytest.approx([low, high], abs=2e-3, nan_ok=True)
