"""Print the table of docs/evidence.md from the results of evidence/all.yaml."""

from pathlib import Path

import pandas as pd

from selcp.study.load import load_designs

HERE = Path(__file__).parent


def percent(share: float) -> str:
    return "–" if pd.isna(share) else f"{100 * share:.0f}"


def line(name: str, score: str) -> list[str]:
    summary = pd.read_parquet(f"results/{name}/replicates/summary.parquet")
    selected = summary[(summary["side"] == "selected") & (summary["score"] == score)]
    split, selective = (
        selected[selected["method"] == method].set_index("group")
        for method in ("split", "selective")
    )
    overall = [table.loc["selected"] for table in (split, selective)]
    classes = [
        f"{row.level} {percent(split.loc[row.Index, 'coverage'])} → {percent(row.coverage)}"
        for row in selective[(selective["by"] == "label") & (selective["n"] > 0)].itertuples()
    ]
    size = " → ".join(f"{row['mean_size']:.2f}" for row in overall)
    if unbounded := overall[1]["unbounded"]:
        size += f", {unbounded:.0%} unbounded"
    return [
        name,
        f"{overall[0]['n'] / overall[0]['replicates']:.0f}",
        *(f"{100 * row['coverage']:.1f} ± {100 * row['coverage_se']:.1f}" for row in overall),
        "; ".join(classes) or "–",
        size,
    ]


rows = [["Study", "Selected", "Split", "Selective", "By class", "Size or width"], ["---"] * 6]
for design in load_designs(HERE.parent / "config.yaml", [HERE / "all.yaml"]):
    rows.append(line(design.study.name, design.study.conformal.scores[0]))
print("\n".join(f"| {' | '.join(row)} |" for row in rows))
