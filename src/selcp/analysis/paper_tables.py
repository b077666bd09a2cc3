"""The paper's two tables of patients, for any study."""

import pandas as pd

from selcp.study.blocks import Conformal

_SET_COLUMNS = ["set", "prediction", "confidence", "credibility"]


def compared(conformal: Conformal) -> list[tuple[str, str]]:
    """The study's answer, then its baseline: as in the paper, split with the last score."""
    first, *others = conformal.methods
    baselines = ["split"] if "split" in others else others[:1]
    return [(first, conformal.scores[0]), *((method, conformal.scores[-1]) for method in baselines)]


def patient_tables(
    predictions: pd.DataFrame, components: pd.DataFrame, conformal: Conformal
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Table 1, the selected patients whose answers differ, and Table 2, every test row."""
    parts = {
        method: predictions[(predictions["method"] == method) & (predictions["score"] == score)]
        for method, score in compared(conformal)
    }
    first = next(iter(parts.values()))
    identity = first.columns[: first.columns.get_loc("method")]
    plane = components[["row", *components.columns.intersection(["pc1", "pc2"])]]
    patients = first[identity].merge(plane, on="row", how="left")
    patients[["risk", "selected", "label"]] = first[["risk", "selected", "label"]].reset_index(
        drop=True
    )
    shown, deciding = (
        (_SET_COLUMNS, ["set"]) if "set" in first else (["lower", "upper"], ["covered"])
    )

    def side_by_side(columns: list[str]) -> pd.DataFrame:
        blocks = [
            part[columns].add_prefix(f"{m}_").reset_index(drop=True) for m, part in parts.items()
        ]
        return pd.concat([patients, *blocks], axis=1)

    verdicts = [part[deciding[0]].map(tuple if "set" in first else bool) for part in parts.values()]
    differs = (verdicts[0].to_numpy() != verdicts[-1].to_numpy()) & patients["selected"]
    table1 = side_by_side(["set"] if "set" in first else shown)[differs].drop(columns="selected")
    return table1, side_by_side(shown)
