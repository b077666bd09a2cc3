"""How often each question of the verdict gets `no`: of sound models, and of faulty ones."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from monitoring import Figure, report
from scipy.special import expit

import selcp
from selcp.cohort.cleaning import clean
from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.guarantees import own_rows
from selcp.evaluation.held_out import as_held_out, held_out_predictions
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.references import reference_counts
from selcp.evaluation.tables.guarantees import Guarantees
from selcp.evaluation.tables.performance import HeldOutPerformance
from selcp.evaluation.tables.sample_size import SampleSize
from selcp.evaluation.tallying import PatientTallies, breakdowns
from selcp.evaluation.verdict import Verdict
from selcp.model.training import fit
from selcp.reading.typed import from_frame
from selcp.study.refusals import parse

Answers = dict[str, str]
Draw = Callable[[np.random.Generator], pd.DataFrame]
CLASSES = {"outcome": "y", "event": "c1"}
NUMBER = {"outcome": "amount"}
TIME = {"outcome": "ended", "event": "1", "time": "days", "horizon": 365}
FALSE_NO, POWER = (0.0, 0.05), (0.8, 1.0)


def patients(
    rng: np.random.Generator,
    count: int,
    signal: float = 1.0,
    shift: float = 0.0,
    classes: int = 2,
    sites: int = 4,
    late: float = 0.0,
) -> pd.DataFrame:
    """With a signal of 1 and no shift, a third have the event, and the AUROC is about 0.83.

    In the last third of the patients, the strongest feature reads lower by `late`.
    """
    x = rng.normal(size=(count, 30))
    log_odds = signal * (1.3 * x[:, 0] + x[:, 1]) - 1 + shift
    latent = log_odds + rng.logistic(size=count)
    cuts = [0] if classes == 2 else np.quantile(latent, np.arange(1, classes) / classes)
    event, lost = rng.exponential(-365 / np.log1p(-expit(log_odds))), rng.exponential(1200, count)
    x[2 * count // 3 :, 0] -= late
    return (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(
            y=[f"c{label}" for label in np.digitize(latent, cuts)],
            amount=latent,
            days=np.minimum(event, lost),
            ended=(event <= lost).astype(int),
            seen=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(count) * 730 // count, "D"),
            # Hospitals differ in their case mix, and in nothing else.
            hospital=np.digitize(x[:, 0] + rng.normal(0, 2, count), np.linspace(-3, 3, sites - 1)),
        )
    )


def settings(data: dict[str, Any], features: int = 3) -> dict[str, Any]:
    own = {"path": "simulated", "features": [f"x{number}" for number in range(features)]}
    return {"name": "simulated", "data": own | data}


def of_study(draw: Draw, given: dict[str, Any], rng: np.random.Generator) -> Answers:
    """By the pipeline's own tables, with no replicates."""
    study = parse(given)
    cohort, _ = clean(from_frame(draw(rng), study.data), study.data, study.roles, None)
    fitted, held_out = fit(study, cohort, study.seed), held_out_predictions(study, cohort)
    answered, everyone = fitted.answer_test(), fitted.scored.take(fitted.split.counted)
    counts = PatientTallies.from_answers(answered, cohort).counts(breakdowns(cohort, []))
    validation = ValidationSet.of(as_held_out(everyone, held_out), 1, study.certain_risk)
    parts: Any = SimpleNamespace(
        study=study,
        cohort=cohort,
        scored=fitted.scored,
        split=fitted.split,
        held_out=held_out,
        held_out_validation=validation,
        held_out_chance=validation.of_chances(held_out),
        references=reference_counts(answered.ranking, cohort),
        best_coverage=own_rows(coverage_table(counts, cohort.outcome), study.conformal.answer),
        metadata=lambda _: {"sides": list(fitted.model.policy.side_names)},
    )
    tables = {
        one.name: one.frame(parts) for one in (Guarantees(), HeldOutPerformance(), SampleSize())
    }
    return Verdict.of_study(study.conformal.alpha, tables).answers


def of_check(draw: Draw, given: dict[str, Any], rng: np.random.Generator) -> Answers:
    """Of a new model each time, since its references vary too."""
    model = selcp.fit(patients(rng, 1500), given)
    return model.check(draw(rng), date="seen", site="hospital").judgement.answers


WHOLE = "any answer but the size"  # a sound model can come from too small a study
SOUND = dict.fromkeys(["coverage", "discrimination", "calibration"], FALSE_NO) | {WHOLE: (0.0, 0.1)}
SOUND_CHECK = SOUND | dict.fromkeys(["stability", "sites"], FALSE_NO)
# Each has its kind, its patients, its settings, and the range of the rate of `no` by question.
CASES = {
    "sound study of 400": (
        of_study,
        {"count": 400},
        settings(CLASSES),
        SOUND | {"sample_size": FALSE_NO},
    ),
    "sound study of 700, a time": (of_study, {"count": 700}, settings(TIME), SOUND),
    "sound study of 400, a number": (of_study, {"count": 400}, settings(NUMBER), SOUND),
    "sound study of 1,500, 20 classes": (
        of_study,
        {"count": 1500, "classes": 20},
        settings(CLASSES),
        {"coverage": FALSE_NO},
    ),
    "study of 700, a coin toss": (
        of_study,
        {"count": 700, "signal": 0},
        settings(CLASSES),
        {"discrimination": POWER},
    ),
    "study of 300, 30 features": (
        of_study,
        {"count": 300},
        settings(CLASSES, 30),
        {"sample_size": POWER},
    ),
    "sound check of 600": (of_check, {"count": 600}, settings(CLASSES), SOUND_CHECK),
    "sound check of 600, a number": (of_check, {"count": 600}, settings(NUMBER), SOUND_CHECK),
    "sound check of 600, a time": (of_check, {"count": 600}, settings(TIME), SOUND_CHECK),
    "sound check of 3,000 at 12 sites, with calls": (
        of_check,
        {"count": 3000, "sites": 12},
        settings(CLASSES) | {"calls": {"rule_out": 0.15, "rule_in": 0.3}},
        SOUND_CHECK | {"calls": FALSE_NO},
    ),
    "check of 1,200, the last third misread": (
        of_check,
        {"count": 1200, "late": 1.2},
        settings(CLASSES),
        {"stability": POWER},
    ),
    "check of 600, risks 2.4 times too high": (
        of_check,
        {"count": 600, "shift": -1.7},
        settings(CLASSES),
        {"calibration": POWER, "discrimination": FALSE_NO},
    ),
    "check of 600, a coin toss": (
        of_check,
        {"count": 600, "signal": 0},
        settings(CLASSES),
        dict.fromkeys(["coverage", "discrimination", "calibration"], POWER),
    ),
}


def rates(name: str, repeats: int) -> Iterator[Figure]:
    judge, drawn, given, ranges = CASES[name]
    rng, seen = np.random.default_rng(2026), Counter[tuple[str, str]]()
    for _ in range(repeats):
        answers = judge(partial(patients, **drawn), given, rng)
        of_model = [answers[question] for question in answers.keys() - {"sample_size"}]
        seen.update([*answers.items(), (WHOLE, "no" if "no" in of_model else "other")])
    for question, (least, most) in ranges.items():
        yield f"{name}: {question} is no", seen[question, "no"] / repeats, least, most
        if (least, most) == FALSE_NO:
            yield f"{name}: {question} is yes", seen[question, "yes"] / repeats, 0, 1


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    sys.exit(report([partial(rates, name) for name in CASES], count))
