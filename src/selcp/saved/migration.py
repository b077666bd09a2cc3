"""Model folders of earlier releases, brought to today's format as they are opened."""

from typing import Any

import numpy as np
import pandas as pd

from selcp.stats.scores import event_probability


def from_format_1(
    content: dict[str, Any], calibration: pd.DataFrame
) -> tuple[dict[str, Any], pd.DataFrame]:
    probability = _probability(content, calibration)
    return content | {"first_format": True}, calibration.assign(probability=probability)


def _probability(content: dict[str, Any], calibration: pd.DataFrame) -> Any:
    """Format 1 did not store the references' probabilities, but they often follow from the rest."""
    layout, risk = content["intake"]["layout"], content["risk"]
    if len(layout["classes"]) == 2 and content["conformal"]["scores"] == ["posterior"]:
        is_event = calibration["label"] == layout["classes"][layout["events"][0]]
        against = np.where(is_event, 1, -1) * calibration["value"].to_numpy()
        return event_probability(against[:, None], [0])
    is_models_own = layout["classes"] and not (risk["encoder"] or risk["column"])
    return calibration["risk"] if is_models_own else np.nan
