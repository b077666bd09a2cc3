"""Ruling patients in or out, by two fixed cut-offs on the risk."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from selcp.conformal.answers import Sets
from selcp.conformal.chance import ChanceCurve
from selcp.conformal.cutoffs import Candidates
from selcp.conformal.policy import Calls
from selcp.conformal.ranking import Ranking
from selcp.conformal.references import References
from selcp.errors import InputError
from selcp.numerics.arrays import Array, Floats, Ints, Mask, without_nan

CALLS = ["review", "rule_in", "rule_out"]
REVIEW, RULE_IN, RULE_OUT = range(3)
_DIRECTIONS = {"rule_in": -1, "rule_out": 1}


def make_calls(
    calibration_risk: ArrayLike,
    is_event: ArrayLike,
    risk: ArrayLike,
    *,
    rule_in: float | None = None,
    rule_out: float | None = None,
    confidence: float = 0.9,
) -> Array:
    """Call each patient "rule_in", "rule_out" or "review", by two cut-offs on the risk.

    The cut-offs come from the calibration patients alone, so a patient gets the same call in any
    batch. If those patients are too few to support a cut-off, nobody gets that call. A risk
    may be any score, so unlike a study's, these calls are not held to a patient's own chance.

    Parameters
    ----------
    calibration_risk
        The risks of calibration patients, on whom the model was not trained.
    is_event
        For each of them, whether they had the event.
    risk
        The risks of the patients to call.
    rule_in
        The largest share of the patients who are ruled in that may have no event.
    rule_out
        The largest share of the patients who are ruled out that may have the event.
    confidence
        The share of calibration sets for which each of those limits must hold.

    Returns
    -------
    ndarray
        A call for each risk.

    References
    ----------
    Angelopoulos, Bates, Candès, Jordan and Lei (2025), "Learn then Test", Ann Appl Stat 19:1641.

    Examples
    --------
    >>> known = range(200)
    >>> had_event = [risk >= 100 for risk in known]
    >>> selcp.make_calls(known, had_event, [5, 150], rule_out=0.05).tolist()
    ['rule_out', 'review']
    """
    known, new = without_nan(calibration_risk, "calibration risks"), without_nan(risk, "risks")
    if np.shape(is_event) != known.shape or not set(np.ravel(is_event).tolist()) <= {0, 1}:
        raise InputError("is_event needs True or False for each risk, as in `y == event`")
    if not all(share is None or 1e-6 <= share < 1 for share in (rule_in, rule_out, confidence)):
        raise InputError("rule_in, rule_out and confidence must lie between 0 and 1")
    events, ones = np.asarray(is_event, dtype=bool).ravel(), np.ones(known.size)
    if events.size:
        check_rates(events.mean(), rule_in, rule_out)
    rates = Calls.model_construct(rule_in=rule_in, rule_out=rule_out, confidence=confidence)
    cutoffs = Cutoffs.fit(rates, known.ravel(), events, ~events, ones, ones)
    return np.asarray(np.array(CALLS, dtype=object)[cutoffs.passed(new, cutoffs.certified)])


def check_rates(prevalence: float, rule_in: float | None, rule_out: float | None) -> None:
    """Refuse a rate that the same call for everyone would meet."""
    for call, rate, wrong in (("out", rule_out, prevalence), ("in", rule_in, 1 - prevalence)):
        if rate and wrong <= rate + 1e-12:
            raise InputError(
                f"rule_{call} is {rate:g}, which ruling {call} everyone would meet, since "
                f"{prevalence:.1%} of the patients have the event; set it well below {wrong:.2g}"
            )


@dataclass(frozen=True)
class Cutoffs:
    """By call. `risk_sign` is -1 if a low score means high risk.

    If one `curve` takes the risk, divided by `risk_scale`, to everyone's chance, a cut-off can also
    say where a patient's own chance allows the call. `of_gaps` are from the calibration patients
    who have a gap.
    """

    rates: Calls
    candidates: dict[str, Candidates]
    risk_sign: int
    curve: ChanceCurve | None = None
    risk_scale: float | None = None
    of_gaps: dict[str, float] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        rates: Calls,
        risk: Floats,
        has_event: Mask,
        has_none: Mask,
        weights: Floats,
        horizon_weights: Floats,
        risk_sign: int = 1,
    ) -> Self:
        """A patient who is in neither mask, and has a weight, counts against both calls."""
        # Ruling in is wrong for those who reach the horizon, whom censoring hides most often.
        errors = {"rule_in": (~has_event, horizon_weights), "rule_out": (~has_none, None)}
        candidates = {
            call: Candidates.of(risk, risk_sign * _DIRECTIONS[call], is_wrong, weights, cap)
            for call, (is_wrong, cap) in errors.items()
            if call in rates.by_call
        }
        return cls(rates, candidates, risk_sign)

    @classmethod
    def of(
        cls,
        rates: Calls,
        known: References,
        events: list[int],
        risk_sign: int,
        curve: ChanceCurve | None,
    ) -> "Cutoffs":
        def fit(known: References) -> "Cutoffs":
            has_event = np.isin(known.outcomes, events)
            has_none = ~has_event & (known.outcomes >= 0)
            weights = known.weights, known.extra.get("horizon_weight", known.weights)
            return cls.fit(rates, known.risk, has_event, has_none, *weights, risk_sign)

        gaps = fit(known.take(known.has_gap)).candidates
        of_gaps = {
            c: gaps[c].cutoff(rate, 1 - rates.confidence) for c, rate in rates.by_call.items()
        }
        return replace(fit(known), curve=curve, risk_scale=known.risk_scale, of_gaps=of_gaps)

    @cached_property
    def certified(self) -> dict[str, float]:
        """NaN where nobody can be called, or where the rate says nothing, as everyone meets it."""
        return {
            call: self.candidates[call].cutoff(rate, 1 - self.rates.confidence)
            if rate < self.candidates[call].wrong_among_everyone
            else np.nan
            for call, rate in self.rates.by_call.items()
        }

    @cached_property
    def values(self) -> dict[str, float]:
        """The stricter of the certified cut-off and that of the patient's own chance."""
        values, rates, curve = dict(self.certified), self.rates, self.curve
        if curve and self.risk_scale and self.risk_sign > 0:
            if rates.rule_out:
                own = self.risk_scale * curve.last_at_most(rates.rule_out)
                values["rule_out"] = float(np.minimum(values["rule_out"], own))
            if rates.rule_in:
                own = self.risk_scale * curve.first_at_least(1 - rates.rule_in)
                values["rule_in"] = float(np.maximum(values["rule_in"], own))
        return values

    def on_chance(self, curve: ChanceCurve, has_gap: bool = False) -> dict[str, float]:
        """The cut-offs that call anybody, as chances; none unless the risk is the model's own."""
        found, scale = {}, self.risk_scale if self.risk_sign > 0 else None
        for call, rate in self.rates.by_call.items() if scale else ():
            risks = np.array([self.certified[call], *[self.of_gaps[call]] * has_gap])
            if np.isnan(risks).any():
                continue
            chance = curve.at(risks / (scale or 1))
            if call == "rule_out" and not np.isnan(curve.last_at_most(rate)):
                found[call] = float(chance.most.min(initial=rate))
            elif call == "rule_in" and not np.isnan(curve.first_at_least(1 - rate)):
                found[call] = float(chance.least.max(initial=1 - rate))
        return found

    def direction(self, call: str) -> int:
        """1 if the call is for risks at or below its cut-off, and -1 if at or above."""
        return self.risk_sign * _DIRECTIONS[call]

    def passed(self, risk: Floats, cutoffs: dict[str, float]) -> Ints:
        """By those cut-offs alone, as positions in `CALLS`. A risk beyond both is reviewed."""
        codes = np.zeros(np.shape(risk), dtype=np.int64)
        for call, cutoff in cutoffs.items():
            beyond = self.direction(call) * risk <= self.direction(call) * cutoff
            codes += CALLS.index(call) * beyond
        return codes % len(CALLS)

    def calls(self, ranking: Ranking, sets: Sets) -> Ints:
        """Of the patients past a cut-off, those whose chance, flag and set agree with the call."""
        chance, policy, rates = ranking.chance, ranking.policy, self.rates
        favoured, is_event = ranking.favoured, ranking.is_event
        rule_in = (chance.least >= 1 - (rates.rule_in or 0)) & ~favoured[:, ~is_event].any(axis=1)
        rule_out = (chance.most <= (rates.rule_out or 0)) & ~favoured[:, is_event].any(axis=1)
        if policy.rule.basis != "batch":  # or the call would depend on who else is in the batch
            is_riskiest = ranking.sides.side == policy.riskiest_side
            rule_in &= is_riskiest & sets.keep[:, is_event].any(axis=1)
            rule_out &= ~is_riskiest & sets.keep[:, ~is_event].any(axis=1)
        passed = self.passed(ranking.batch.risk, self.certified)
        if np.any(has_gap := ranking.batch.has_gap):
            passed[has_gap & (self.passed(ranking.batch.risk, self.of_gaps) != passed)] = REVIEW
        return np.where(np.where(passed == RULE_IN, rule_in, rule_out), passed, REVIEW)


def cutoff_rows(cutoffs: Cutoffs | None, risk_scale: float | None) -> list[dict[str, Any]]:
    """`risk_scale` is the risk of a certain event, if the risk is a probability."""
    if cutoffs is None:
        return []
    return [
        {
            "call": call,
            "rate": rate,
            "confidence": cutoffs.rates.confidence,
            "cutoff": cutoffs.values[call],
            "certified": cutoffs.certified[call],
            "risk_scale": risk_scale or np.nan,
            "calls_risks": "at or below" if cutoffs.direction(call) > 0 else "at or above",
            "tightest_rate": cutoffs.candidates[call].tightest_rate(1 - cutoffs.rates.confidence),
        }
        for call, rate in cutoffs.rates.by_call.items()
    ]
