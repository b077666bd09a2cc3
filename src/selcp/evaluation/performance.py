"""How well the risk model does on the test patients."""

import numpy as np
import pandas as pd
from sklearn import metrics

from selcp.cohort.cohort import Cohort
from selcp.cohort.privacy import hidden_terms
from selcp.fitting.encoding import Encoder
from selcp.fitting.risk import RiskModel
from selcp.models.base import Predictor
from selcp.stats import performance
from selcp.stats.arrays import Floats, Mask
from selcp.stats.performance import Estimate

_THRESHOLDS = np.arange(1, 100) / 100
_ROC_POINTS = 200


def assess_risk(
    risk: Floats, is_event: Mask, sign: int, certain: float | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Measures and curves. A score that is not a probability can only be judged by its order."""
    measures = {"AUROC": performance.auroc(sign * risk, is_event)}
    curves: dict[str, tuple[Floats, ...]] = {}
    if is_event.any() and not is_event.all():
        false, true, _ = metrics.roc_curve(is_event, sign * risk)
        kept = np.unique(np.linspace(0, len(false) - 1, _ROC_POINTS).astype(int))
        curves["roc"] = (false[kept], true[kept])
    if certain:
        risk = risk / certain
        measures |= {
            "Brier score": performance.brier(risk, is_event),
            "calibration slope": performance.calibration_slope(risk, is_event),
            "calibration intercept": performance.calibration_intercept(risk, is_event),
        }
        curves["calibration"] = tuple(
            performance.calibration_curve(risk, is_event.astype(np.float64)).T
        )
        for name, acted_on in {"net benefit": risk, "act on all": np.ones(len(risk))}.items():
            curves[name] = (_THRESHOLDS, performance.net_benefit(acted_on, is_event, _THRESHOLDS))
    return _frames(measures, curves)


def assess_predictions(predicted: Floats, observed: Floats) -> tuple[pd.DataFrame, pd.DataFrame]:
    measures = {
        "root mean squared error": Estimate(metrics.root_mean_squared_error(observed, predicted)),
        "mean absolute error": Estimate(metrics.mean_absolute_error(observed, predicted)),
        "R²": Estimate(metrics.r2_score(observed, predicted)),
    }
    return _frames(
        measures, {"calibration": tuple(performance.calibration_curve(predicted, observed).T)}
    )


def _frames(
    measures: dict[str, Estimate], curves: dict[str, tuple[Floats, ...]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = [(name, *estimate) for name, estimate in measures.items()]
    points = [(name, x, y) for name, curve in curves.items() for x, y in zip(*curve, strict=True)]
    return (
        pd.DataFrame(rows, columns=["measure", "value", "ci_low", "ci_high"]),
        pd.DataFrame(points, columns=["curve", "x", "y"]),
    )


def coefficients(
    risk: RiskModel, predictor: Predictor, inputs: Encoder, cohort: Cohort
) -> pd.DataFrame:
    """Of the logistic risk or the linear model, per unit of each term; else empty."""
    terms, values = [], []
    if risk.encoder:
        terms, values = ["(intercept)", *risk.encoder.terms], [risk.intercept, *risk.coefficients]
    elif (formula := predictor.slopes(cohort.outcome)) is not None:
        intercept, *fitted = formula
        slopes = np.array(inputs.loadings) @ fitted if inputs.loadings else np.array(fitted)
        slopes = slopes / inputs.scale
        terms, values = (
            ["(intercept)", *inputs.terms],
            [intercept - slopes @ inputs.centre, *slopes],
        )
    table = pd.DataFrame({"term": pd.array(terms, "str"), "coefficient": np.array(values, float)})
    return table[~table["term"].isin(hidden_terms(cohort))]
