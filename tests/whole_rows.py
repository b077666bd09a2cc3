"""What must hold of every row of an answer table, worked out from the table alone."""

import re

import numpy as np
import pandas as pd
import pytest

ONLY_WHEN_SURE = ("guarded", "selective_class")


def assert_rows_agree(table, outcome, method):
    """`table` is of a rule that flags high risk."""
    assert table["answer"].str.startswith("Flagged").tolist() == table["selected"].tolist()
    assert table["answer"].str.startswith("Not flagged").tolist() == (~table["selected"]).tolist()
    assert table["side"].isin(["selected", "high"]).tolist() == table["selected"].tolist()
    for row in table.to_dict("records"):
        if outcome.classes:
            _assert_set_agrees(row, outcome, method)
            _assert_chance_agrees(row)
        else:
            _assert_interval_agrees(row)


def _assert_set_agrees(row, outcome, method):
    kept, p = list(row["set"]), {name: row[f"p_{name}"] for name in outcome.classes}
    events = {outcome.classes[event] for event in outcome.events}
    assert row["size"] == len(kept)
    assert {name for name in p if p[name] > 0.1} <= set(kept)
    assert row["credibility"] == max(p.values())
    if len(kept) != 1 and method in ONLY_WHEN_SURE:
        assert row["prediction"] not in outcome.classes and np.isnan(row["confidence"])
    else:
        assert row["prediction"] in (kept or outcome.classes)
        others = [value for name, value in p.items() if name != row["prediction"]]
        assert row["confidence"] == pytest.approx(1 - max(others))
    if method == "guarded" and row["selected"]:
        assert events & set(kept)
    said = row["answer"].split(". ")[1].lower()
    if outcome.Answers.is_censored:
        words = {"": "resembles no", "event": "points to", "event_free": "points against"}
        assert words.get(" ".join(kept), "neither expected nor ruled out") in said
    else:
        assert {name for name in p if re.search(rf"\b{name}\b", said)} == set(kept)
        assert ("points to" in said) == (len(kept) == 1)
    if "cleared" in row:
        assert row["cleared"] == (bool(kept) and not events & set(kept))
    if row.get("label") in outcome.classes:
        assert (row["covered"], row["label_p"]) == (row["label"] in kept, p[row["label"]])


def _assert_chance_agrees(row):
    low, chance, high = (row[f"probability{end}"] for end in ("_low", "", "_high"))
    said = [int(text) for text in re.findall(r"(\d+)%", row["answer"])]
    assert np.isnan(chance) or low - 1e-12 <= chance <= high + 1e-12
    ends = [low, high] if np.isnan(chance) else [chance] * 2
    assert [said[0], said[-1]] == pytest.approx(np.clip(100 * np.array(ends), 1, 99), abs=0.501)


def _assert_interval_agrees(row):
    assert row["size"] == pytest.approx(row["upper"] - row["lower"])
    assert row["lower"] <= row["prediction"] <= row["upper"]
    if np.isinf(row["size"]):
        assert "No value is ruled out" in row["answer"]
    else:
        middle, low, high = map(float, re.findall(r"-?\d+(?:\.\d+)?", row["answer"]))
        assert low <= row["lower"] + 1e-6 and row["upper"] - 1e-6 <= high
        exact = [row["lower"], row["prediction"], row["upper"]]
        assert [low, middle, high] == pytest.approx(exact, abs=row["size"] / 19)
    if "label" in row:
        assert row["covered"] == (row["lower"] - 1e-9 <= row["label"] <= row["upper"] + 1e-9)


def assert_probability_rises(table, own, by_side):
    """With the model's `own` probability."""
    ordered = table.assign(own=own).sort_values("own")
    for _, rows in ordered.groupby("side" if by_side else np.zeros(len(table)), observed=True):
        for name in ("probability", "probability_low", "probability_high"):
            assert (np.diff(rows[name].dropna()) > -1e-12).all()


def assert_summary_recounts(results):
    """Each share in a finished run's coverage, calls and summary, from predictions.parquet."""
    predictions = pd.read_parquet(results / "predictions.parquet").query("counted")
    coverage = pd.read_parquet(results / "tables/coverage.parquet")
    predictions["weight"] = predictions.get("weight", 1.0)
    predictions["hit"] = predictions["covered"].eq(True)
    for row in coverage.query("by == '' and n > 0").to_dict("records"):
        if row["method"] == "calls":
            continue
        rows = predictions.query("method == @row['method'] and score == @row['score']")
        sides = {
            "all": rows,
            "selected": rows[rows["selected"]],
            "unselected": rows[~rows["selected"]],
        }
        rows = sides.get(row["side"], rows[rows["side"] == row["side"]])
        assert (row["n"], row["covered"]) == (len(rows), rows["hit"].sum())
        assert row["coverage"] == pytest.approx(np.average(rows["hit"], weights=rows["weight"]))
        sizes = rows["set"].map(len) if "set" in rows else rows["upper"] - rows["lower"]
        if np.isfinite(sizes).any():
            assert row["mean_size"] == pytest.approx(sizes[np.isfinite(sizes)].mean())
        if "set" in rows:
            shares = [(sizes == 0).mean(), (sizes == 1).mean(), (sizes > 1).mean()]
            assert [row["empty"], row["single"], row["several"]] == pytest.approx(shares)
            assert row["cleared"] == pytest.approx(rows["cleared"].mean())
    return predictions
