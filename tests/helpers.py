import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from selcp import Threshold, load
from selcp.api.about import about_study
from selcp.api.fitting import fit as fit_frame
from selcp.cohort.cleaning import clean, wanted_columns
from selcp.conformal.methods import METHODS
from selcp.conformal.policy import Conformal, Policy
from selcp.conformal.ranking import Ranking, Taxonomy
from selcp.conformal.references import Batch, References, assign_sides
from selcp.files.atomic import sha256_of
from selcp.model.folder import write_model
from selcp.model.training import fit
from selcp.reading.read import read_table
from selcp.study.refusals import parse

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
    provenance = {
        "parameters": {"data": study.data.model_dump(mode="json")},
        "input_sha256": sha256_of(study.data.path),
    }
    write_model(fitted.model, about_study(study, fitted, provenance), folder)
    return load(folder), fitted.answer_test().frame(), fitted


def assert_fit_gives_the_runs_model(folder, study, name):
    frame = pd.read_csv(folder / "cohort.csv")
    ours, theirs = (
        model.predict(frame).drop(columns="model_id")
        for model in (fit_frame(frame, folder / study), load(folder / "results" / name / "model"))
    )
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9)


def run_once(study, cohort, seed=0):
    return fit(study, cohort, seed).answer_test()


def batch(risk, keys=None):
    risk = np.asarray(risk, dtype=float)
    keys = np.arange(len(risk)) if keys is None else np.asarray(keys)
    return Batch(risk, keys.astype(np.uint64), np.zeros(len(risk), dtype=int), np.ones(len(risk)))


def calibration(risk, values=None, labels=None):
    count, risk = len(risk), np.asarray(risk, dtype=float)
    values = np.zeros(count) if values is None else np.asarray(values, dtype=float)
    return References(
        risk,
        np.random.default_rng(count).random(count),
        np.zeros(count, dtype=int),
        np.zeros(count, dtype=int) if labels is None else np.asarray(labels),
        {"posterior": values, "residual": values},
        {"probability": risk},
    )


def compare(
    references,
    patients,
    scores,
    rule=None,
    events=(),
    label_weights=None,
    flags_risk=True,
    **options,
):
    rule = rule or Threshold()
    conformal = Conformal(methods=["selective"], scores=list(scores), **options)
    weights = None if label_weights is None else list(label_weights)
    policy = Policy(conformal, rule, 0, label_weights=weights, risk_sign=1 if flags_risk else -1)
    sides = assign_sides(rule, references, patients, 0)
    return Ranking(policy, references, patients, sides, scores, list(events))


def sets(references, patients, scores, method="selective", rule=None, alpha=0.1, **options):
    ranking = compare(references, patients, {"posterior": scores}, rule, alpha=alpha, **options)
    return METHODS[method].sets(ranking, "posterior")


def intervals(references, patients, rule=None, alpha=0.1):
    predicted = {"prediction": np.zeros(len(patients.risk))}
    ranking = compare(references, patients, predicted, rule, alpha=alpha)
    return ranking.intervals("residual", Taxonomy(by_side=True), None)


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


TIMED = {"outcome": "status", "event": "relapse", "time": "days", "horizon": 365}


def followed(count=900, seed=0, lost_after=900):
    """The clinic, followed for a relapse. `died` says whether death ended follow-up."""
    frame, rng = clinic(count, seed), np.random.default_rng(seed + 99)
    ends = np.ceil(
        rng.exponential([-365 / np.log(1.0001 - frame["p"].clip(0.01, 0.99)), [lost_after] * count])
    )
    status = np.where(ends[0] <= ends[1], "relapse", "none")
    return frame.assign(
        days=ends.min(axis=0), status=status, died=(status == "none") & (rng.random(count) < 0.2)
    )


def followed_with_gaps(count, **every):
    """With a site, and death as an `ending`. Each named column lacks every so-manyth value."""
    frame = followed(count).assign(
        site=np.resize(["east", "north", "north", "west"], count),
        ending=lambda rows: rows["status"].mask(rows["died"], "died"),
    )
    return frame.assign(
        **{name: frame[name].mask(frame.index % every[name] == 0) for name in every}
    )
