"""Pooled effects against R's mice, on real tables. It needs `make test-r`, and SELCP_DATA."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import study_on
from simulated_regressions import regression_on

from selcp.evaluation.tables.coefficients import coefficients

DATA, RSCRIPT = os.environ.get("SELCP_DATA"), os.environ.get("RSCRIPT")
pytestmark = pytest.mark.skipif(not (DATA and RSCRIPT), reason="needs R and the public tables")
RUNS = 5


def heart():
    """Cholesterol is missing for a fifth, mostly at one hospital where nearly all are ill."""
    sites = ("cleveland", "hungarian", "switzerland", "va")
    files = (Path(DATA, f"processed.{site}.data") for site in sites)
    rows = pd.concat(pd.read_csv(file, header=None, na_values="?") for file in files)
    names = {0: "age", 1: "sex", 3: "pressure", 4: "chol", 5: "sugar", 7: "rate", 8: "angina"}
    frame = rows[list(names)].rename(columns=names).replace({"chol": 0, "pressure": 0}, np.nan)
    return frame.assign(y=1 * (rows[13] > 0)), {}


def mammography():
    names = ["birads", "age", "shape", "margin", "density", "y"]
    rows = pd.read_csv(Path(DATA, "mammographic_masses.data"), names=names, na_values="?")
    letters = {name: rows[name].map(dict(enumerate("abcde", 1))) for name in ("shape", "margin")}
    return rows.drop(columns="birads").assign(**letters), {}


def mgus():
    rows = pd.read_csv(Path(DATA, "mgus2.csv")).rename(columns={"death": "y", "futime": "time"})
    return rows[["age", "sex", "hgb", "mspike", "time", "y"]], {"time": "time", "horizon": 60}


# Categories are drawn from a different model, which moves one effect by 0.1 standard errors.
@pytest.mark.parametrize(("table", "slack"), [(heart, 0), (mgus, 0), (mammography, 0.1)])
def test_effects_and_their_errors_are_those_of_mice(tmp_path, table, slack):
    frame, keys = table()
    data = {"id": None, "features": None, "outcome": "y", "event": 1, "missing": "impute"} | keys
    data |= {"duplicates": "keep", "baseline": {n: "a" for n in ("shape", "margin") if n in frame}}
    study, cohort, _ = study_on(frame, tmp_path, data=data, model={"penalty": 1e-6})
    script, output = Path(__file__).with_name("mice.R"), tmp_path / "mice.json"
    subprocess.run([RSCRIPT, script, tmp_path / "cohort.csv", output], check=True)
    theirs = (
        pd.DataFrame(json.loads(output.read_text())["runs"]).groupby("term").mean(numeric_only=True)
    )
    runs = pd.concat(
        coefficients(regression_on(study.model_copy(update={"seed": seed}), cohort))
        for seed in range(RUNS)
    ).query("feature != ''")
    runs["width"] = np.log(runs["ci_high"] / runs["ci_low"])
    ours = runs.groupby(runs["term"].str.replace("=", ""))[["coefficient", "width"]].mean()
    theirs = theirs.loc[ours.index]
    error = np.sqrt(theirs["within"] + 1.05 * theirs["between"])
    # That of the difference between two analyses of 20 imputations each.
    monte_carlo = np.sqrt(2 * theirs["between"] / 20)
    distance = (ours["coefficient"] - theirs["estimate"]).abs()
    assert (distance < 2 * monte_carlo + slack * error).all()
    np.testing.assert_allclose(ours["width"] / (2 * 1.96), error, rtol=0.1)
