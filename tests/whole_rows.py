"""What must hold of every row of an answer table, worked out from the table alone."""

import re

import numpy as np
import pandas as pd
import pytest

ONLY_WHEN_SURE = ("guarded", "selective_class")


NEEDS_CHECKING = "A value needs checking"


def assert_rows_agree(table, outcome, method, policy=None):
    """Without the `policy`, the rule flags high risk at alpha 0.1, and rates are not judged."""
    is_high = policy is None or policy.selects_high_risk or not outcome.classes
    yes, no = ("Flagged", "Not flagged") if is_high else ("Selected as", "Not selected as")
    assert table["answer"].str.contains(f". {yes}").tolist() == table["selected"].tolist()
    assert table["answer"].str.contains(f". {no}").tolist() == (~table["selected"]).tolist()
    for row in table.to_dict("records"):
        row["is_queried"] = ": check it" in row.get("warning", "")
        row["is_risky"] = row["selected"] if is_high else row["side"] in ("unselected", "high")
        row["answer"] = row["answer"].partition(" Unknown: ")[0].partition(" Sooner: ")[0]
        assert row["answer"].startswith(NEEDS_CHECKING) == row["is_queried"]
        if not outcome.classes:
            _assert_interval_agrees(row)
            continue
        events = {outcome.classes[event] for event in outcome.events}
        _assert_set_agrees(row, outcome, events, method, policy)
        (_assert_two_are_worded if len(outcome.classes) == 2 else _assert_several_are_worded)(
            row, outcome, events, method
        )
        if "call" in row:
            _assert_call_agrees(row, events, policy)


def _range_of(row):
    low, chance, high = (row[f"probability{end}"] for end in ("_low", "", "_high"))
    assert np.isnan(chance) or low - 1e-12 <= chance <= high + 1e-12
    return (low, high) if np.isnan(chance) else (chance, chance)


def _assert_set_agrees(row, outcome, events, method, policy):
    kept, p = list(row["set"]), {name: row[f"p_{name}"] for name in outcome.classes}
    assert row["size"] == len(kept)
    assert {name for name in p if p[name] > (policy.conformal.alpha if policy else 0.1)} <= set(
        kept
    )
    assert row["credibility"] == max(p.values())
    if len(kept) != 1 and (method in ONLY_WHEN_SURE or row["is_queried"]):
        assert row["prediction"] not in outcome.classes and np.isnan(row["confidence"])
    else:
        assert row["prediction"] in (kept or outcome.classes)
        others = [value for name, value in p.items() if name != row["prediction"]]
        assert row["confidence"] == pytest.approx(1 - max(others))
    least, most = _range_of(row)
    if method in ONLY_WHEN_SURE:
        assert most < 0.5 or events & set(kept)
        assert least >= 0.5 or set(kept) - events
    if method == "guarded" and ". Flagged" in row["answer"]:
        assert events & set(kept)
    if row["is_queried"]:
        assert events <= set(kept) and np.isnan(row.get("lower", np.nan))
    if policy and row["probability"] > policy.conformal.alpha + 1e-6:
        assert not row.get("lower", 0) >= getattr(outcome, "horizon", 1)
    if "cleared" in row:
        assert row["cleared"] == (bool(kept) and not events & set(kept))
    if row.get("label") in outcome.classes:
        assert (row["covered"], row["label_p"]) == (row["label"] in kept, p[row["label"]])


def _assert_is_said(said, share):
    assert float(said) == pytest.approx(
        np.clip(100 * share, min(1, float(said)), max(99, float(said))), abs=0.501
    )


def _assert_two_are_worded(row, outcome, events, method):
    kept, answer, chance = set(row["set"]), row["answer"], row["probability"]
    figures = re.findall(r"[\d.]*\d", re.search(r"Chance of .*?: (.*?)\. [A-Z]", answer)[1])
    *value, low, high = figures
    assert len(value) == (not np.isnan(chance))
    if value:
        _assert_is_said(value[0], chance)
    assert float(low) <= max(100 * row["probability_low"] + 1e-6, 1) < float(low) + 1.01
    assert float(high) >= min(100 * row["probability_high"] - 1e-6, 99) > float(high) - 1.01
    if "call" in row:
        return
    likeliest = events if _range_of(row)[1] > 0.5 else set(outcome.classes) - events
    assert ("needs review" in answer) == (not likeliest <= kept) or _range_of(row)[1] == 0.5
    assert ("Both outcomes remain possible" in answer) == (len(kept) == 2)
    assert "is lower than for" not in answer or kept.isdisjoint(events)
    assert "is higher than for" not in answer or kept == events
    assert "than for" not in answer or method in ("guarded", "class_conditional")


def _assert_several_are_worded(row, outcome, events, method):
    chances = {name: row[f"probability_{name}"] for name in outcome.classes}
    assert sum(chances.values()) == pytest.approx(1)
    assert sum(chances[name] for name in events) == pytest.approx(row["probability"])
    listed = re.findall(r"(?:: |; )(?:\w+ = )?(\w+), (?:under |over )?([\d.]+)%", row["answer"])
    for name, said in listed:
        _assert_is_said(said, chances[name])
    names, said = [name for name, _ in listed], [float(said) for _, said in listed[1:]]
    assert chances[names[0]] == max(chances.values()) and said == sorted(said, reverse=True)
    denied = {"rule_out": events, "rule_in": set(chances) - events}.get(row.get("call"), set())
    assert set(names) == set(row["set"]) - denied | {names[0]} and names[0] not in denied
    assert names[0] in row["set"] or (
        method not in ONLY_WHEN_SURE and (denied or "needs review" in row["answer"])
    )


def _assert_call_agrees(row, events, policy):
    said = re.search(r"(neither |not )?ruled (in|out)[a-z ]*\.", row["answer"].lower())
    assert row["call"] == ("review" if said[1] else f"rule_{said[2]}")
    least, most = _range_of(row)
    one_at_a_time = policy is None or policy.rule.basis != "batch"
    if row["call"] == "rule_out":
        assert most <= (policy.calls.rule_out if policy else 0.5) and not row["is_queried"]
        assert not one_at_a_time or (not row["is_risky"] and set(row["set"]) - events)
    elif row["call"] == "rule_in":
        assert least >= 1 - (policy.calls.rule_in if policy else 0.5)
        assert not one_at_a_time or (row["is_risky"] and events & set(row["set"]))


def _assert_interval_agrees(row):
    assert row["size"] == pytest.approx(row["upper"] - row["lower"])
    assert row["lower"] <= row["prediction"] <= row["upper"]
    if np.isinf(row["size"]):
        assert "Any value remains possible" in row["answer"]
    else:
        middle, low, high = map(
            float, re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"\(tier \d+\)", "", row["answer"]))
        )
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


def assert_sets_only_grow(before, now):
    """Either may have its sets as a CSV file holds them."""

    def labels(cell):
        return set(re.findall(r"[^{}, ]+", cell) if isinstance(cell, str) else cell)

    for old, new in zip(before.get("set", []), now.get("set", []), strict=True):
        assert pd.isna(old) or labels(old) <= labels(new)
