"""Print the table of docs/evidence.md on recalibrating at a new site.

Each site's patients are halved at random, many times. One half recalibrates the model, and both
the old and the new model are checked on the other half.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import selcp
from selcp.api.saved_model import SavedModel
from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.guarantees import own_rows
from selcp.evaluation.tallying import PatientTallies, breakdowns
from selcp.monitoring.labelled import read_labelled

HALVINGS = 200
PREPARED = Path(__file__).parent / "prepared"
GROUPS = ["selected", "unselected", "worst class"]


def coverage_of(saved: SavedModel, patients: pd.DataFrame) -> pd.DataFrame:
    """As in a check, but with the small groups that it hides: Switzerland has few healthy."""
    labelled = read_labelled(saved.model, saved.about, patients, None, {})
    answered = labelled.answered_by(saved.model)
    answered = answered.among(~answered.doubtful)
    cohort = answered.cohort.take(answered.counted)
    counts = PatientTallies.from_answers(answered, cohort).counts(breakdowns(cohort, []))
    return own_rows(coverage_table(counts, cohort.outcome), saved.model.policy.conformal.answer)


def line(name: str, study: str, site: pd.DataFrame) -> list[str]:
    model, rng = selcp.load(f"results/{study}/model"), np.random.default_rng(0)
    found: dict[str, list[pd.DataFrame]] = {"before": [], "after": []}
    for _ in range(HALVINGS):
        references = rng.permutation(len(site)) < len(site) / 2
        # The sites do differ: Zurich recorded no cholesterol, for one.
        models = model, model.recalibrate(site[references], accept_shift=True)
        for answers, each in zip(found.values(), models, strict=True):
            answers.append(coverage_of(each, site[~references]))
    cells = []
    for tables in found.values():
        rows = (
            pd.concat(tables)
            .eval("hits = coverage * n\nsingles = single * n")
            .dropna(subset="hits")
        )
        totals = rows.groupby("group")[["hits", "singles", "n"]].sum()
        coverage = 100 * totals["hits"] / totals["n"]
        worst = coverage[[f"all/{label}" for label in model.model.layout.outcome.classes]].min()
        cells.append(
            [
                *coverage[GROUPS[:2]],
                worst,
                100 * totals.loc["all", "singles"] / totals.loc["all", "n"],
            ]
        )
    whole = model.check(site).verdict
    return [
        name,
        str(len(site)),
        whole,
        *(f"{a:.1f} → {b:.1f}" for a, b in zip(*cells, strict=True)),
    ]


heart = pd.read_csv(PREPARED / "heart.csv", dtype=str)
header = [
    "New site",
    "Patients",
    "`selcp check`",
    "Selected",
    "The rest",
    "Worst class",
    "Single answers",
]
rows = [header, ["---"] * len(header)]
rows += [line(site, f"heart_{site}", patients) for site, patients in heart.groupby("site")]
rows.append(line("GBSG", "rotterdam_rfs", pd.read_csv(PREPARED / "gbsg_rfs.csv")))
print("\n".join(f"| {' | '.join(row)} |" for row in rows))
