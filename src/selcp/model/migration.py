"""Model folders of earlier releases, brought to today's format as they are opened."""

from typing import Any

import numpy as np
import pandas as pd

from selcp.answers.censored_sets import RISK_COVARIATE
from selcp.conformal.rules import rule_from
from selcp.conformal.scores import event_probability
from selcp.model.update import RiskUpdate
from selcp.numerics.arrays import Floats
from selcp.outcomes.base import outcome_from
from selcp.outcomes.class_names import event_label
from selcp.survival.censoring_model import CensoringModel

Folder = tuple[dict[str, Any], pd.DataFrame]
"""The content of model.json, and the table in calibration.parquet."""


def migrated(
    version: int, content: dict[str, Any], references: pd.DataFrame, fitted: dict[str, Any]
) -> Folder:
    """`fitted` is the references' model of censoring, if they have one."""
    if version < 2:
        content, references = _from_format_1(content, references)
    if version < 3:
        content, references = _from_format_2(content, references, fitted)
    if version < 4:
        content = _from_format_3(content)
    return content, references


def _from_format_1(old: dict[str, Any], references: pd.DataFrame) -> Folder:
    layout = dict(old["intake"]["layout"])
    classes, events = layout.pop("classes"), layout.pop("events")
    layout["outcome"] = {
        "kind": "classes" if classes else "numeric",
        "classes": classes,
        "events": events,
    }
    column = old["risk"]["column"]
    policy = ("conformal", "rule", "strata", "seed", "label_weights", "calls", "risk_sign")
    content = {key: old[key] for key in ("encoder", "risk", "probe_inputs", "probe_scores")}
    content["policy"] = {key: old[key] for key in policy}
    content["about"] = {
        "intake": old["intake"] | {"layout": layout},
        "caveats": old["caveats"],
        "provenance": old["provenance"],
        "certain_risk": 1.0
        if classes and column in (None, *old["intake"]["probabilities"][:1])
        else None,
    }
    # The references' probabilities were not stored, but they often follow from what was.
    if len(classes) == 2 and old["conformal"]["scores"] == ["posterior"]:
        against = np.where(references["label"] == classes[events[0]], 1, -1) * references["value"]
        references["probability"] = event_probability(against.to_numpy()[:, None], [0])
    elif classes and not (old["risk"]["encoder"] or old["risk"]["column"]):
        references["probability"] = references["risk"]
    return content, references


def _from_format_2(
    content: dict[str, Any], references: pd.DataFrame, fitted: dict[str, Any]
) -> Folder:
    """What else format 3 adds has a default."""
    about = content["about"]
    layout = about["intake"]["layout"]
    if layout.get("decimals") is None:  # the study was of format 1
        layout |= {"decimals": {}, "knows_spelling": False}
    data, outcome = about["provenance"].get("parameters", {}).get("data", {}), layout["outcome"]
    layout["encoding"], outcome["column"] = data.get("encoding"), data.get("outcome", "")
    if "horizon" in outcome and data:
        outcome["event_label"] = event_label(data["outcome"], data["event"], data["labels"] or {})
        outcome["time_unit"] = "days" if isinstance(data["time"], dict) else None
    if "weight" in references:
        references["horizon_weight"] = _weights_at_horizon(layout, references, fitted["censoring"])
    return content, references


def _weights_at_horizon(
    layout: dict[str, Any], references: pd.DataFrame, censoring: dict[str, Any]
) -> Floats:
    """The references' features were not stored, so each is taken as a typical one of their risk."""
    widths = {name: len(levels) - 1 for name, levels in layout["levels"].items()}
    unknown = {
        name: np.full((len(references), widths.get(name, 1)), np.nan)
        for name in censoring["features"]
    }
    typical = CensoringModel(**censoring).at_horizon(
        unknown | {RISK_COVARIATE: references["risk"].to_numpy()}
    )
    return np.asarray(np.maximum(typical, references["weight"]))


def _from_format_3(content: dict[str, Any]) -> dict[str, Any]:
    about, policy, risk = content["about"], content["policy"], content["risk"]
    layout = about["intake"]["layout"]
    policy.pop("mend", None)
    about["intake"]["untrained"] = _untrained_levels(layout["levels"], content["encoder"], risk)
    parameters = about["provenance"].get("parameters", {})
    if parameters.get("data", {}).get("missing") == "impute":
        parameters["data"]["missing"] = "median"
    asked = parameters.get("selection")
    if asked and rule_from(asked).basis == "train":
        policy["learnt"] = learnt = policy["rule"]["value"]
        if risk.get("update"):  # it was left on the old scale
            kind = outcome_from(layout["outcome"]).answers
            policy["rule"]["value"] = RiskUpdate(**risk["update"]).carried(learnt, kind)
    return content


def _untrained_levels(
    levels: dict[str, list[str]], encoder: dict[str, Any], risk: dict[str, Any]
) -> dict[str, list[str]]:
    """An indicator that was never 1 has a mean of 0, and in a separate risk no coefficient."""
    means = dict(zip(encoder["terms"], encoder["centre"], strict=True))
    of_risk = dict(zip((risk["encoder"] or {}).get("terms", []), risk["coefficients"], strict=True))
    found = {}
    for name, (baseline, *others) in ((name, each) for name, each in levels.items() if each):
        terms = [f"{name}={level}" for level in others]
        found[name] = [
            level
            for level, term in zip(others, terms, strict=True)
            if (of_risk | means).get(term) == 0
        ]
        if sum(means.get(term, 0) for term in terms) > 1 - 1e-9:
            found[name].append(baseline)
    return found
