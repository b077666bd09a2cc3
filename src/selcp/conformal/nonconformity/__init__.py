"""The nonconformity scores: how strange an outcome looks for a patient. Each registers itself."""

from selcp.conformal.nonconformity.base import (
    LABEL_SCORES,
    NUMBER_SCORES,
    SCORES,
    LabelScore,
    NumberScore,
    Score,
)
from selcp.registry import import_modules

__all__ = ["LABEL_SCORES", "NUMBER_SCORES", "SCORES", "LabelScore", "NumberScore", "Score"]

import_modules(__name__)
