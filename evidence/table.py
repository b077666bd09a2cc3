"""Print the coverage tables of docs/evidence.md from the results of evidence/all.yaml."""

from pathlib import Path

import pandas as pd

from selcp.cohort.cohort import Layout
from selcp.study.load import load_designs
from selcp.study.schema import Study

HERE = Path(__file__).parent
HEADERS = [
    ["Study", "Patients selected", "Split", "Selective", "Worst class", "Set size or width"],
    ["Study", "Selected", "The rest", "Worst class", "Events missed", "Single", "Wrong if single"],
    ["Study", "Censored", "Selected", "Extremes", "Bound, selected", "Bound, the rest", "AUROC"],
]
SITE_HEADERS = [
    ["Study", "Sites pooled", "AUROC", "O:E", "Calibration slope"],
    ["Study", "Selected", "The rest", "Worst class", "Large sites under 90%", "Single"],
]


def percent(share: float) -> str:
    return "–" if pd.isna(share) else f"{100 * share:.1f}"


def with_error(row: pd.Series) -> str:
    return f"{percent(row['coverage'])} ± {percent(row['coverage_se'])}"


def lines(study: Study) -> list[list[str]]:
    """Its line in each table; an empty one where it has none."""
    folder = Path("results", study.name)
    outcome = Layout.read(folder / "clean.parquet").outcome
    summary = pd.read_parquet(folder / "replicates/summary.parquet")
    summary = summary[summary["score"] == study.conformal.scores[0]]
    rows = {method: table.set_index("group") for method, table in summary.groupby("method")}
    classes = [f"all/{name}" for name in outcome.classes]
    split, selective = (rows[method].loc["selected"] for method in ("split", "selective"))
    size = f"{split['mean_size']:.2f} → {selective['mean_size']:.2f}"
    size += f", {selective['unbounded']:.0%} unbounded" if selective["unbounded"] else ""
    worst = rows["selective"].loc[classes, "coverage"].min()
    paper = [
        f"{split['n'] / split['replicates']:.0f}",
        with_error(split),
        with_error(selective),
        percent(worst),
        size,
    ]
    if not classes:
        return [paper, [], []]
    own = rows["guarded"]
    everyone, selected, rest = (own.loc[group] for group in ("all", "selected", "unselected"))
    events = [classes[event] for event in outcome.events]
    cleared = [
        percent((table["cleared"] * table["n"])[events].sum() / table["n"][events].sum())
        for table in (rows["selective"], own)
    ]
    guarded = [
        *map(with_error, (selected, rest, own.loc[own.loc[classes, "coverage"].idxmin()])),
        " → ".join(cleared),
        percent(everyone["single"]),
        percent(1 - everyone["right"] / everyone["single"]),
    ]
    if not outcome.Answers.is_censored:
        return [paper, guarded, []]
    auroc = pd.read_parquet(folder / "tables/risk_model.parquet").iloc[0]
    censored = [
        percent(everyone["unknown"] / everyone["n"]),
        percent(selected["coverage"]),
        f"{percent(selected['coverage_worst'])} to {percent(selected['coverage_best'])}",
        *(percent(side["bound_coverage"]) for side in (selected, rest)),
        "{value:.2f} ({ci_low:.2f} to {ci_high:.2f})".format(**auroc),
    ]
    return [paper, guarded, censored]


def site_lines(study: Study) -> list[list[str]]:
    """Its line in each table of sites. Arrows go from `same_sites` to `new_site`."""
    folder = Path("results", study.name, "tables")
    pooled = pd.read_parquet(folder / "pooled.parquet").set_index("measure")
    compared = pd.read_parquet(folder / "holds_at.parquet").set_index(["holds_at", "measure"])
    ranges = [
        "{value:.2f} ({new_site_low:.2f} to {new_site_high:.2f})".format(**pooled.loc[measure])
        for measure in ("AUROC", "O:E", "calibration slope")
    ]
    cells = []
    for setting in ("same_sites", "new_site"):
        rows = compared.loc[setting]
        selected, rest = rows.loc["coverage: selected"], rows.loc["coverage: unselected"]
        worst = rows.loc[rows.index.str.startswith("coverage: all/"), "value"].min()
        cells.append(
            [
                *map(percent, (selected["value"], rest["value"], worst)),
                "{under_target:.0f} of {large_sites:.0f}".format(**selected),
                percent(rows.loc["single answers: all", "value"]),
            ]
        )
    used, left_out = pooled.loc["O:E", ["sites", "sites_left_out"]].astype(int)
    return [
        [f"{used} of {used + left_out}", *ranges],
        [" → ".join(pair) for pair in zip(*cells, strict=True)],
    ]


def show(headers: list[list[str]], found: dict[str, list[list[str]]]) -> None:
    for number, header in enumerate(headers):
        table = [[name, *each[number]] for name, each in found.items() if each[number]]
        rows = [header, ["---"] * len(header), *table]
        print(*(f"| {' | '.join(row)} |" for row in rows), "", sep="\n")


studies = [
    design.study for design in load_designs(HERE.parent / "config.yaml", [HERE / "all.yaml"])
]
show(HEADERS, {study.name: lines(study) for study in studies if not study.data.site})
show(SITE_HEADERS, {study.name: site_lines(study) for study in studies if study.data.site})
