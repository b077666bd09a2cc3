"""Model folders of earlier releases, brought to today's format as they are opened."""

from typing import Any

import numpy as np
import pandas as pd

from selcp.answers.censored_sets import RISK_COVARIATE
from selcp.conformal.scores import event_probability
from selcp.numerics.arrays import Floats
from selcp.outcomes.words import event_label
from selcp.survival.censoring_model import CensoringModel

_UNMENDED = (
    "This model gives selective_class as release 0.1.0 did, and its single answers are often "
    "wrong; use `selcp recalibrate --method guarded`."
)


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
    mend = old["conformal"]["methods"] != ["selective_class"]
    policy = ("conformal", "rule", "strata", "seed", "label_weights", "calls", "risk_sign")
    content = {key: old[key] for key in ("encoder", "risk", "probe_inputs", "probe_scores")}
    content["policy"] = {key: old[key] for key in policy} | {"mend": mend}
    content["about"] = {
        "intake": old["intake"] | {"layout": layout},
        "caveats": old["caveats"] + ([] if mend else [_UNMENDED]),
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
