import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from selcp.analysis.calibrating import calibration_frame
from selcp.analysis.cleaning import clean, wanted_columns
from selcp.analysis.replicating import fit
from selcp.files.read import read_table
from selcp.saved.folder import load, save
from selcp.saved.model import model_of
from selcp.stats.comparison import Comparison
from selcp.stats.draws import uniform
from selcp.stats.methods import sets_by
from selcp.stats.references import Batch, Calibration, assign_sides
from selcp.stats.rules import Threshold
from selcp.study.checks import parse

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
WISCONSIN = ROOT / "resources/wisconsin/breast-cancer-wisconsin.data"


def clinic(count=400, seed=0):
    rng = np.random.default_rng(seed)
    age, marker = rng.normal(60, 10, count).round(), rng.lognormal(1, 0.5, count).round(2)
    log_odds = (age - 60) / 8 + (marker - 3) / 2
    return pd.DataFrame(
        {
            "id": [f"{number:04}" for number in range(count)],
            "age": age,
            "marker": marker,
            "sex": rng.choice(["female", "male"], count),
            "grade": np.clip(np.round(3 + log_odds), 1, 5),
            "p": (1 / (1 + np.exp(-log_odds))).round(3),
            "stay": (10 + 2 * log_odds + rng.normal(size=count)).round(1),
            "stage": np.array(["early", "middle", "late"])[
                np.digitize(log_odds + rng.logistic(size=count), [-1, 1])
            ],
            "outcome": np.where(rng.logistic(size=count) < log_odds, "ill", "well"),
        }
    )


def settings(path="cohort.csv", data=None, **blocks):
    own = {"id": "id", "outcome": "outcome", "event": "ill", "features": ["age", "marker", "sex"]}
    return {"name": "test", "data": {"path": str(path)} | own | (data or {})} | blocks


NUMERIC = {"outcome": "stay", "event": None}


def cleaned(study, path=None):
    data = study.data
    table = read_table(path or data.path, wanted_columns(data, study.roles), data)
    return clean(table, data, study.roles, study.column_split)


def study_on(frame, folder, **blocks):
    """A study of the frame, with its cohort and excluded rows."""
    frame.to_csv(folder / "cohort.csv", index=False)
    study = parse(settings(folder / "cohort.csv", **blocks))
    return study, *cleaned(study)


def saved_model(study, cohort, folder):
    """The model as loaded from its folder, and the run's own answers for the test rows."""
    fitted = fit(study, cohort, study.seed)
    model = model_of(study, fitted)
    save(model, calibration_frame(fitted.calibrations, cohort, fitted.split), {}, folder)
    answered = fitted.answer_test(model.calibrated)
    return load(folder), answered.frame(cohort, next(iter(answered.answers))), fitted


def batch(risk, keys=None):
    risk = np.asarray(risk, dtype=float)
    keys = np.arange(len(risk)) if keys is None else np.asarray(keys)
    return Batch(risk, keys.astype(np.uint64), np.zeros(len(risk), dtype=int))


def calibration(risk, values=None, labels=None):
    count = len(risk)
    return Calibration(
        np.asarray(risk, dtype=float),
        np.random.default_rng(count).random(count),
        np.zeros(count, dtype=int),
        np.zeros(count, dtype=int) if labels is None else np.asarray(labels),
        np.zeros(count) if values is None else np.asarray(values, dtype=float),
        np.asarray(risk, dtype=float),
    )


def write_study(folder, content, name="study.yaml"):
    (folder / name).write_text(yaml.safe_dump(content, allow_unicode=True), encoding="utf-8")
    return folder / name


def selcp(*arguments, cwd, check=True, **options):
    """Run the command as a user would. Both streams are in `stdout`, in the order of the screen."""
    done = subprocess.run(
        [BIN / "selcp", *map(str, arguments)],
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert not check or done.returncode == 0, done.stdout[-3000:]
    return done


def last_line(done):
    return done.stdout.strip().splitlines()[-1]


def tables_in(folder):
    return {
        path.relative_to(folder).as_posix(): pd.read_parquet(path).astype(str).to_dict("list")
        for path in sorted(folder.rglob("*.parquet"))
    }


def sets(
    references,
    patients,
    scores,
    method="selective",
    rule=None,
    alpha=0.1,
    smoothing=False,
    **options,
):
    comparison = compare(
        references, patients, {"posterior": scores}, rule, alpha, smoothing, **options
    )
    return sets_by(method, comparison)


def intervals(references, patients, rule=None, alpha=0.1):
    predicted = {"residual": np.zeros(len(patients.risk))}
    return compare(references, patients, predicted, rule, alpha).intervals(by_side=True)


def compare(references, patients, scores, rule=None, alpha=0.1, smoothing=False, **options):
    sides = assign_sides(rule or Threshold(), references, patients, 0)
    draws = uniform(patients.keys, 0, "smoothing") if smoothing else None
    return Comparison(
        references, patients, sides, scores, next(iter(scores)), alpha, draws=draws, **options
    )
