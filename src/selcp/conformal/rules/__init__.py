"""The selection rules. Each registers itself."""

from selcp.conformal.rules.base import RULES, AnyRule, Rule, Sides, rule_from
from selcp.conformal.rules.conditions import AllOf, AnyOf
from selcp.conformal.rules.thresholds import Sensitivity, Threshold, Tiers
from selcp.conformal.rules.top import TopK, TopShare
from selcp.registry import import_modules

__all__ = [
    "RULES",
    "AllOf",
    "AnyOf",
    "AnyRule",
    "Rule",
    "Sensitivity",
    "Sides",
    "Threshold",
    "Tiers",
    "TopK",
    "TopShare",
    "rule_from",
]

import_modules(__name__)
