"""How many patients it takes to develop a model (Riley and others, BMJ 2020;368:m441).

Each `for_` function gives the patients that each criterion asks for. `r2` is the R² expected in
new patients: Cox and Snell's, for two classes and for a time.
"""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from selcp.numerics.arrays import Floats

SHRINKAGE = 0.9
OPTIMISM = 0.05
RISK_MARGIN = 0.05
RELATIVE_MARGIN = 0.1
# Degrees of freedom that give the residual standard deviation to within 10%.
FOR_RESIDUAL_SD = 234
Z = 1.96  # as in the papers, whose worked examples then come out to the patient

CRITERIA = {
    "shrinkage": "effects overstated by at most 10%",
    "optimism": "R² overstated by at most 0.05",
    "overall risk": "the overall risk to within 5 points",
    "residual SD": "the residual SD to within 10%",
    "mean": "the mean outcome to within 10%",
}
Needs = dict[str, float]

_GRID = np.linspace(-8, 8, 641)
_NORMAL = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()
_WIDEST = 12.0  # standard deviation of a log hazard; its AUROC is above 0.99


def for_two_classes(parameters: int, r2: float, prevalence: float) -> Needs:
    overall = (Z / RISK_MARGIN) ** 2 * prevalence * (1 - prevalence)
    found = _against_overfitting(parameters, r2, most_r2_of_classes(prevalence))
    return _whole(found | {"overall risk": overall})


def for_time(parameters: int, r2: float, event_share: float, risk: float) -> Needs:
    """`event_share` have the event at some time in follow-up, and `risk` is by the horizon."""
    # With a constant hazard. The lower limit of the risk is the farther one.
    survival = max(1 - risk, 1e-9)
    events = (Z * np.log(survival) / np.log1p(RISK_MARGIN / survival)) ** 2
    found = _against_overfitting(parameters, r2, most_r2_of_time(event_share))
    return _whole(found | {"overall risk": events / event_share})


def for_number(parameters: int, r2: float, variation: float | None = None) -> Needs:
    """`variation` is the outcome's standard deviation over its mean."""
    r2 = float(np.clip(r2, 0, 1 - 1e-12))
    found = {
        "shrinkage": _for_linear_shrinkage(parameters, r2),
        "optimism": 1 + parameters * (1 - r2) / OPTIMISM,
        "residual SD": FOR_RESIDUAL_SD + parameters,
    }
    if variation is not None:
        found["mean"] = (Z * variation / RELATIVE_MARGIN) ** 2 * (1 - r2)
    return _whole(found)


def share_of_some(count: float, patients: int) -> float:
    """No event, or nothing else, counts as half a patient: the criteria need both."""
    return float(np.clip(count, 0.5, patients - 0.5) / patients)


def most_r2_of_classes(prevalence: float) -> float:
    return float(1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2)


def most_r2_of_time(event_share: float) -> float:
    return float(-np.expm1(2 * event_share * (np.log(event_share) - 1)))


def r2_of_classes(auroc: float, prevalence: float) -> float:
    """For a linear predictor that is normal within each class, with one variance."""
    if auroc <= 0.5:
        return 0.0
    gap = np.sqrt(2) * NormalDist().inv_cdf(min(auroc, 1 - 1e-12))
    prior = np.log(prevalence / (1 - prevalence))
    of_events, of_others = (
        np.logaddexp(0, -sign * prior - gap * _GRID - gap**2 / 2) @ _NORMAL for sign in (1, -1)
    )
    loss = prevalence * of_events + (1 - prevalence) * of_others
    return float(1 - (1 - most_r2_of_classes(prevalence)) * np.exp(2 * loss))


def r2_of_time(auroc: float, event_share: float, risk: float) -> float:
    """For proportional hazards with a normal log hazard, from the AUROC at the horizon."""
    if auroc <= 0.5:
        return 0.0

    def auroc_at(spread: float) -> float:
        cases = _NORMAL * _risks(spread, _log_baseline(spread, risk))
        others = _NORMAL - cases
        return float(cases @ (np.cumsum(others) - others / 2) / (cases.sum() * others.sum()))

    spread = _rising_to(auroc, auroc_at, 0.0, _WIDEST)
    # The gain in partial likelihood for each patient, summed over steps of follow-up.
    last = _log_baseline(spread, event_share)
    edges = np.append(-np.inf, np.linspace(_log_baseline(spread, event_share / 1000), last, 400))
    risks = _risks(spread, edges[:, None])
    events, at_risk = np.diff(risks, axis=0) * _NORMAL, (1 - (risks[1:] + risks[:-1]) / 2) * _NORMAL
    mean_hazard = at_risk @ np.exp(spread * _GRID) / at_risk.sum(axis=1)
    gain = (events * (spread * _GRID - np.log(mean_hazard)[:, None]))[1:].sum()
    return float(np.clip(-np.expm1(-2 * gain), 0, most_r2_of_time(event_share)))


def _risks(spread: float, log_baseline: Floats | float) -> Floats:
    return np.asarray(-np.expm1(-np.exp(log_baseline + spread * _GRID)))


def _log_baseline(spread: float, share: float) -> float:
    """The logarithm of the cumulative baseline hazard by which this share has had the event."""
    share = min(share, 1 - 1e-6)
    return _rising_to(share, lambda found: float(_risks(spread, found) @ _NORMAL), -150.0, 150.0)


def _rising_to(target: float, function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq

    if function(high) <= target:
        return high
    return float(brentq(lambda at: function(at) - target, low, high))


def _against_overfitting(parameters: int, r2: float, most: float) -> Needs:
    def patients(shrinkage: float) -> float:
        if r2 <= 0:
            return np.inf
        if r2 >= shrinkage:
            return 0.0
        return float(parameters / ((shrinkage - 1) * np.log1p(-r2 / shrinkage)))

    return {"shrinkage": patients(SHRINKAGE), "optimism": patients(r2 / (r2 + OPTIMISM * most))}


def _for_linear_shrinkage(parameters: int, r2: float) -> float:
    """The apparent R² depends on the size, so the size is found by iterating from above."""
    if parameters > 2 and not r2:
        return np.inf
    size, apparent = np.inf, max(r2, 1e-12)
    while True:
        smaller = max((parameters - 2) / ((SHRINKAGE - 1) * np.log1p(-apparent)), parameters + 2)
        if size - smaller < 1e-6:
            return float(smaller)
        size, apparent = smaller, (r2 * (smaller - parameters - 1) + parameters) / (smaller - 1)


def _whole(needs: Needs) -> Needs:
    return {name: float(np.ceil(patients - 1e-9)) for name, patients in needs.items()}
