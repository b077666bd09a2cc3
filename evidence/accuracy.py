"""Print the accuracy tables of docs/accuracy.md: python accuracy.py DATA [REPEATS]

Each model is fitted on 500 or 2,000 patients, and its log loss measured on the others. Its excess
is over the truth, or in a real cohort over the best of the models that were fitted on all of it, by
cross-validation. glmnet and mgcv take part if there is an Rscript.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd
from accuracy_cohorts import Task, other_tasks, simulated, tuning_tasks
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from selcp.cohort.cohort import REST, TEST, TRAIN, Cohort, Layout
from selcp.cohort.splitting import Split
from selcp.model.encoding import fit_model_inputs
from selcp.model.fitting import fit_predictor
from selcp.model.scorer import predicted
from selcp.model.training import fit
from selcp.numerics.logits import probability
from selcp.outcomes.classes import Classes
from selcp.outcomes.numeric import Numeric
from selcp.outcomes.time_to_event import TimeToEvent
from selcp.study.refusals import parse
from selcp.survival.cox import baseline_hazard
from selcp.survival.curves import censoring_survival

SIZES, FEWEST_OTHERS, REFERENCE_FOLDS = (500, 2000), 350, 10
LEAST_PROBABILITY = 0.001
OWN = "auto"
KEYS = {"logistic": {"event": 1}, "linear": {}, "cox": {"event": 1, "time": "t", "horizon": 1}}
Model = Callable[[Task, np.ndarray], np.ndarray]
"""From the training rows to everyone's prediction: a number, or a column for each class."""


def cohort_of(task: Task) -> Cohort:
    y, names = task.y, list(task.x)
    if task.kind == "cox":
        y = np.rec.fromarrays([task.time, y], names="time,status").view(np.ndarray)
        outcome = TimeToEvent.of(y, task.horizon)
    else:
        outcome = (
            Numeric([], []) if task.kind == "linear" else Classes(list("abc"[: y.max() + 1]), [1])
        )
    values = {name: task.x[name].to_numpy() for name in names}
    return Cohort(Layout(None, names, names, {}, outcome), np.arange(len(y)), values, y)


def study_of(task: Task, model: dict, **blocks):
    data = {"path": "none.csv", "outcome": "y"} | KEYS[task.kind]
    return parse({"name": "accuracy", "data": data, "model": {"kind": task.kind} | model} | blocks)


def regression(task: Task, train: np.ndarray, share: float = 1.0, **model) -> np.ndarray:
    """On a `share` of the training patients."""
    study, cohort = study_of(task, model), cohort_of(task)
    train = train & (np.random.default_rng(train.argmax()).random(len(train)) < share)
    split = Split(np.where(train, TRAIN, TEST), np.ones(len(train), dtype=bool))
    encoder = fit_model_inputs(study, cohort, split)
    scores = predicted(*fit_predictor(study.model, encoder, cohort, split, 0), cohort)
    return scores["prediction"] if task.kind == "linear" else probability(-scores["posterior"])


def drafted(task: Task, train: np.ndarray) -> np.ndarray:
    """The chance that a patient is told, after any correction that the folds call for."""
    if task.kind == "linear" or task.y.max() > 1:
        return regression(task, train, shape="auto")
    study, cohort = study_of(task, {"shape": "auto"}, split={"folds": 10}), cohort_of(task)
    fitted = fit(study, cohort, 0, Split(np.where(train, REST, TEST), np.ones(len(train), bool)))
    return two_columns(fitted.model.chances(fitted.model.scorer.score(cohort))["probability"])


def boosting(task: Task, train: np.ndarray) -> np.ndarray:
    settings = {"learning_rate": 0.05, "max_depth": 3, "max_iter": 1000, "random_state": 0}
    settings |= {"early_stopping": True, "validation_fraction": 0.2, "n_iter_no_change": 20}
    y, weights = labels_and_weights(task)
    x, known = task.x.to_numpy(), train & (weights > 0)
    if task.kind == "linear":
        return HistGradientBoostingRegressor(**settings).fit(x[known], y[known]).predict(x)
    model = HistGradientBoostingClassifier(**settings)
    return model.fit(x[known], y[known], weights[known]).predict_proba(x)


MODELS: dict[str, Model] = {
    OWN: drafted,
    "one split": lambda task, train: regression(task, train, share=0.48),
    "plain": partial(regression, penalty=1e-4),
    "ridge": partial(regression, penalty="cv"),
    "boosting": boosting,
}


def from_r(pairs: list[tuple[Task, np.ndarray]]) -> list[dict]:
    """glmnet's and mgcv's predictions for each task and training set, and mgcv's seconds."""
    if not shutil.which("Rscript") or (pairs[0][0].kind != "linear" and pairs[0][0].y.max() > 1):
        return [{} for _ in pairs]
    with TemporaryDirectory() as folder:
        for number, (task, train) in enumerate(pairs):
            rows = task.x.assign(train=1 * train, y=task.y, time=task.time)
            rows.to_csv(f"{folder}/{number}.csv", index=False)
        script = Path(__file__).with_suffix(".R")
        subprocess.run(["Rscript", script, folder, task.kind], check=True, capture_output=True)
        outputs = [pd.read_csv(f"{folder}/{number}.out") for number in range(len(pairs))]
    return [
        {name: from_linear(*pair, output[name].to_numpy()) for name in ("glmnet", "mgcv")}
        | {"seconds": output["seconds"][0]}
        for pair, output in zip(pairs, outputs, strict=True)
    ]


def from_linear(task: Task, train: np.ndarray, linear: np.ndarray) -> np.ndarray:
    if task.kind != "cox":
        return linear if task.kind == "linear" else two_columns(expit(linear))
    times, jumps = baseline_hazard(linear[train], task.time[train], task.y[train] == 1, efron=True)
    return two_columns(-np.expm1(-jumps[times <= task.horizon].sum() * np.exp(linear.clip(max=50))))


def two_columns(risk: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - risk, risk])


def labels_and_weights(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """For a time, the event by the horizon, weighted by the chance of being followed so long."""
    if task.kind != "cox":
        return task.y, np.ones(len(task.y))
    has_event = (task.y == 1) & (task.time <= task.horizon)
    followed = censoring_survival(task.time, task.y, np.minimum(task.time, task.horizon))
    return 1 * has_event, (has_event | (task.time >= task.horizon)) / followed


def losses(task: Task, prediction: np.ndarray) -> np.ndarray:
    """Each patient's log loss, expected under the truth if that is known; or squared error."""
    y, weights = labels_and_weights(task)
    if task.kind == "linear":
        if task.truth is None:
            return (prediction - y) ** 2
        return (prediction - task.truth) ** 2 + (y - task.truth).var()
    each = -np.log(prediction.clip(LEAST_PROBABILITY))
    if task.truth is None:
        return weights * each[np.arange(len(y)), y]
    return (each * two_columns(task.truth)).sum(axis=1)


def best_losses(task: Task) -> np.ndarray:
    if task.truth is not None:
        return losses(task, task.truth if task.kind == "linear" else two_columns(task.truth))
    folds = np.random.default_rng(0).permutation(len(task.y)) % REFERENCE_FOLDS
    found = [
        sum(losses(task, model(task, folds != k)) * (folds == k) for k in range(REFERENCE_FOLDS))
        for model in (partial(regression, shape="auto"), MODELS["plain"], regression, boosting)
    ]
    return min(found, key=np.sum)


def excesses(tasks: list[Task], size: int, best: list[np.ndarray]) -> dict[str, float]:
    """Times 1,000, averaged over the `tasks`. That of a number is a Gaussian log loss."""
    rng, rows = np.random.default_rng(size), []
    pairs = [(task, rng.permutation(len(task.y)) < size) for task in tasks]
    for (task, train), least, peers in zip(pairs, best, from_r(pairs), strict=True):
        row = {"mgcv / auto, time": peers.pop("seconds", np.nan) / seconds(task, train)}
        unit = 2 * least.mean() if task.kind == "linear" else 1
        for name, found in ({n: model(task, train) for n, model in MODELS.items()} | peers).items():
            row[name] = 1000 * (losses(task, found) - least)[~train].mean() / unit
        rows.append(row)
    return {"Cohort": task.name, "Patients": size} | pd.DataFrame(rows).mean().to_dict()


def seconds(task: Task, train: np.ndarray) -> float:
    study, cohort = study_of(task, {"shape": "auto"}), cohort_of(task).take(train)
    split, start = Split(np.full(len(cohort), TRAIN), np.ones(len(cohort), bool)), process_time()
    fit_predictor(study.model, fit_model_inputs(study, cohort, split), cohort, split, 0)
    return process_time() - start


def of_real(tasks: Iterable[Task], repeats: int) -> Iterable[dict]:
    for task in tasks:
        best = [best_losses(task)] * repeats
        sizes = [size for size in SIZES if len(task.y) >= size + FEWEST_OTHERS]
        yield from (excesses([task] * repeats, size, best) for size in sizes)


def of_simulated(curves: list[int], repeats: int) -> Iterable[dict]:
    rng = np.random.default_rng(2027)
    for kind, curved, size in ((k, c, s) for k in KEYS for c in curves for s in SIZES):
        tasks = [simulated(kind, curved, size, rng) for _ in range(repeats)]
        yield excesses(tasks, size, [best_losses(task) for task in tasks])


def show(title: str, table: pd.DataFrame) -> None:
    peers = [name for name in [*MODELS, "glmnet", "mgcv"] if name in table]
    print(f"\n{title}\n\n| Cohort | Patients | {' | '.join(peers)} |\n{'|---' * (len(peers) + 2)}|")
    for _, row in table.iterrows():
        cells = ("–" if np.isnan(row[name]) else f"{row[name]:.1f}" for name in peers)
        print(f"| {row['Cohort']} | {row['Patients']:,} | {' | '.join(cells)} |")
    summarise(title, table)


def summarise(title: str, table: pd.DataFrame) -> None:
    """Each peer's excess, and mgcv's time, as a multiple of auto's: geometric means over the rows.

    An excess under 1 is within the noise of the best model's own loss, and counts as 1.
    """
    floored = table.filter([*MODELS, "glmnet", "mgcv"]).clip(lower=1)
    ratios = np.exp(np.log(floored.div(floored[OWN], axis=0)).mean())
    print(f"| {title}, against auto | | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |")
    for size, times in table.groupby("Patients")["mgcv / auto, time"]:
        mean, spread = np.exp(np.log(times).mean()), f"{times.min():.0f} to {times.max():.0f}"
        print(f"mgcv's time on {size:,}: {mean:.0f} times ({spread})", flush=True)


if __name__ == "__main__":
    data, repeats = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 8
    groups = {
        "Cohorts that it was designed on": of_real(tuning_tasks(data), repeats),
        "Other cohorts": of_real(other_tasks(data), repeats),
        "Curved truths": of_simulated([1, 4], repeats),
        "Straight truths": of_simulated([0], repeats),
    }
    tables = []
    for title, rows in groups.items():
        tables.append(pd.DataFrame(rows))
        show(title, tables[-1])
    summarise("All", pd.concat(tables, ignore_index=True))
