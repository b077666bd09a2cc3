"""Selective conformal prediction for clinical risk assessment."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from selcp.errors import InputError as InputError
    from selcp.estimators.classifier import SelectiveClassifier as SelectiveClassifier
    from selcp.estimators.kde_classifier import KDEClassifier as KDEClassifier
    from selcp.estimators.regressor import SelectiveRegressor as SelectiveRegressor
    from selcp.saved.folder import load as load
    from selcp.stats.calls import make_calls as make_calls
    from selcp.stats.kde import GaussianKDE as GaussianKDE
    from selcp.stats.pvalues import p_values as p_values
    from selcp.stats.rules import Sensitivity as Sensitivity
    from selcp.stats.rules import Threshold as Threshold
    from selcp.stats.rules import Tiers as Tiers
    from selcp.stats.rules import TopK as TopK
    from selcp.stats.rules import TopShare as TopShare

# Imported on first use: every Snakemake job imports this package, and few need scikit-learn.
_HOMES = {
    "InputError": "errors",
    "SelectiveClassifier": "estimators.classifier",
    "KDEClassifier": "estimators.kde_classifier",
    "SelectiveRegressor": "estimators.regressor",
    "load": "saved.folder",
    "make_calls": "stats.calls",
    "GaussianKDE": "stats.kde",
    "p_values": "stats.pvalues",
    **dict.fromkeys(["Sensitivity", "Threshold", "Tiers", "TopK", "TopShare"], "stats.rules"),
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'selcp' has no attribute {name!r}")
    return getattr(import_module(f"selcp.{_HOMES[name]}"), name)
