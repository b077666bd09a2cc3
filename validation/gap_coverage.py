"""Coverage and calls for each pattern of gaps, among very many new patients of each fitted model.

A strong lab is rarely missing, and a harmless one often. `without_gaps` is the control: it ranks a
patient with a gap as if they were complete.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

import selcp
from selcp.conformal.calls import CALLS
from selcp.model.model import Model
from selcp.model.scorer import ScoredCohort

TARGET, RULE_OUT, NEW_PATIENTS = 0.9, 0.05, 4000
OUTCOMES = {
    "classes": {"outcome": "ill", "event": "True"},
    "a time": {"outcome": "seen", "event": "True", "time": "days", "horizon": 1},
    "a number": {"outcome": "severity"},
}
# The chance that the strong lab is missing, from the patient's age, and that the harmless one is.
GAPS = {
    "rare and strong": (lambda age: 0.05 + 0 * age, 0.0),
    "the old go unmeasured": (lambda age: expit(1.5 * age - 1.5), 0.0),
    "strong among harmless": (lambda age: 0.05 + 0 * age, 0.4),
}


def cohort(gaps: str, count: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng([seed, count])
    age, harmless, rest = rng.normal(size=(3, count))
    lab = 0.3 * age + 0.95 * rest
    linear = -2 + 0.5 * age + 1.8 * lab
    event, lost = rng.exponential(-1 / np.log1p(-expit(linear))), rng.exponential(4, count)
    of_lab, of_harmless = GAPS[gaps]
    return pd.DataFrame(
        {
            "age": age,
            "lab": np.where(rng.random(count) < of_lab(age), np.nan, lab),
            "harmless": np.where(rng.random(count) < of_harmless, np.nan, harmless),
            "other": rng.normal(size=count),
            "ill": event <= 1,
            "seen": event <= lost,
            "days": np.minimum(event, lost),
            "severity": linear + rng.normal(size=count),
        }
    )


def without_gaps(model: Model, patients: ScoredCohort) -> Model:
    vars(patients)["has_gap"] = np.zeros(len(patients.risk), dtype=bool)
    extra = {name: values for name, values in model.references.extra.items() if name != "has_gap"}
    return replace(model, references=replace(model.references, extra=extra))


def simulate(
    kind: str, gaps: str, missing: str, repeats: int, control: bool = False
) -> pd.DataFrame:
    """For each cohort and pattern: the coverage of events or of numbers, and wrong rule-outs."""
    data = OUTCOMES[kind] | {"features": ["age", "lab", "harmless", "other"], "missing": missing}
    calls = {} if kind == "a number" else {"calls": {"rule_out": RULE_OUT}}
    study, rows = {"data": data, "split": {"test": 2, "train": 0.4}} | calls, []
    for seed in range(repeats):
        saved, new = selcp.fit(cohort(gaps, 2500, seed), study), cohort(gaps, NEW_PATIENTS, seed)
        model, intake = saved.model, saved.about.intake
        patients = model.scorer.score(intake.admit(intake.table_of(new), []).cohort)
        model = without_gaps(model, patients) if control else model
        answered, events = (
            model.answer(patients, np.ones(len(new), bool)),
            model.layout.outcome.events,
        )
        truth = np.full(len(new), events[0]) if events else new["severity"].to_numpy()
        is_covered = pd.Series(answered.own.covers(truth)).where(new["ill"] | (not events))
        is_wrong = (
            new["ill"]
            .astype(float)
            .where(answered.calls == CALLS.index("rule_out") if events else new["ill"] & False)
        )
        has_gap = new.isna().any(axis=1)
        for pattern, chosen in {
            "complete": ~has_gap,
            "any gap": has_gap,
            "the strong lab": new["lab"].isna(),
        }.items():
            rows.append((pattern, is_covered[chosen].astype(float).mean(), is_wrong[chosen].mean()))
    return pd.DataFrame(rows, columns=["pattern", "covered", "wrong"])


def holds(found: pd.DataFrame) -> bool:
    """For the complete and for those with any gap. No single pattern has a guarantee."""
    groups = (
        found[found["pattern"] != "the strong lab"]
        .assign(broken=found["wrong"] > RULE_OUT)
        .groupby("pattern")
    )
    covers = groups["covered"].mean() >= TARGET - 3 * groups["covered"].sem()
    return bool(
        (covers & (groups["broken"].mean() <= 0.1 + 3 * 0.3 / np.sqrt(groups.size()))).all()
    )


def main(repeats: int) -> bool:
    runs = [(kind, gaps, "impute", False) for kind in OUTCOMES for gaps in GAPS]
    runs += [("classes", gaps, "median", False) for gaps in GAPS]
    runs += [("classes", "rare and strong", "median", True)]
    passed = True
    for kind, gaps, missing, control in runs:
        found = simulate(kind, gaps, missing, repeats, control)
        by_pattern = found.assign(broken=found["wrong"] > RULE_OUT).groupby("pattern", sort=False)
        shares = " | ".join(
            f"{row.covered:.3f} ({row.broken:.0%})" for row in by_pattern.mean().itertuples()
        )
        is_right = holds(found) != control
        print(
            f"| {kind} | {gaps} | {missing}{', control' * control} | {shares} |",
            "" if is_right else "FAILS",
            flush=True,
        )
        passed &= is_right
    return passed


if __name__ == "__main__":
    print("Coverage (and cohorts that break the rate): complete | any gap | the strong lab")
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 40))
