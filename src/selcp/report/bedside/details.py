"""What the served form shows below the answer: the chance over time, and what moved it."""

import math
from decimal import ROUND_FLOOR, Context
from typing import Any

import pandas as pd

from selcp.answers.censored_sets import corrected_log_hazards
from selcp.model.answers import CohortAnswers
from selcp.model.drivers import drivers
from selcp.model.model import Model
from selcp.report.bedside.form import shown
from selcp.report.figures.patient_curve import patient_curve
from selcp.report.formats import level
from selcp.report.templating import fill

MOST_DRIVERS = 5
_LONGEST_BAR = 50


def render_details(model: Model, row: pd.Series, answered: CohortAnswers) -> str:
    if answered.doubtful[0]:
        return ""
    outcome, curve, column = model.layout.outcome, None, model.scorer.risk.column
    if (hazards := answered.patients.cause_hazards) and not math.isnan(row["probability"]):
        risks = hazards.risk_curves(corrected_log_hazards(answered.ranking, hazards))[0]
        curve = patient_curve(hazards.grid, risks, row["lower"])
    target, unit = outcome.naming.target, getattr(outcome, "unit", None)
    is_separate = model.scorer.risk.encoder and not column
    return fill(
        "bedside/details.html",
        score=f"{row['risk']:.4g}" if is_separate else None,
        curve=curve,
        time_unit=unit or "time",
        bound=_bound(row["lower"], unit, model) if outcome.Answers.is_censored else None,
        moved=f"the chance of {target}" if outcome.events else f"the predicted {target}",
        drivers=_bars(model, answered),
    )


def _bound(lower: float, unit: str | None, model: Model) -> str | None:
    if not lower > 0:
        return None
    time = f"{Context(2, ROUND_FLOOR).create_decimal(f'{lower:.9g}'):f}"
    time = f"{math.floor(lower + 1e-9):,}" if lower >= 10 else time
    return (
        f"The event is unlikely before {f'{time} {unit}' if unit else f'time {time}'}: it comes "
        f"sooner in at most {level(model.policy.conformal.alpha)} of patients."
    )


def _bars(model: Model, answered: CohortAnswers) -> list[dict[str, Any]]:
    found = drivers(model.scorer, answered.cohort)[:MOST_DRIVERS]
    return [
        {
            "feature": model.layout.outcome.variables.label(driver.feature),
            "value": shown(model, driver.feature, driver.value),
            "typical": shown(model, driver.feature, driver.typical),
            "way": "raises" if driver.change > 0 else "lowers",
            "bar": round(_LONGEST_BAR * driver.change / abs(found[0].change), 1),
        }
        for driver in found
    ]
