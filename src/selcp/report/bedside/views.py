"""What the form shows of an answer, as plain data. The page only lays it out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selcp.answers.sentences import flag_words, opening
from selcp.answers.set_sentences import class_percents, in_percent, outwards, percent_text
from selcp.conformal.calls import CALLS, REVIEW
from selcp.conformal.chance import ChanceCurve
from selcp.model.answers import CohortAnswers
from selcp.model.model import Model
from selcp.numerics.arrays import Floats
from selcp.report.formats import level
from selcp.report.naming import selection_text

View = dict[str, Any]
_MADE = {"rule_in": "Ruled in", "rule_out": "Ruled out"}


@dataclass(frozen=True)
class Views:
    """Of patients who share a curve of the chance, as a single patient does."""

    model: Model
    answered: CohortAnswers

    def of(self, row: int, sentence: str, call: int | None = None) -> View:
        """A doubtful patient gets no figure, since any could reassure."""
        answered, policy = self.answered, self.model.policy
        side, is_doubtful = answered.sides.side[row], bool(answered.doubtful[row])
        flag = f"{self._flags[side]}. {self._rule}"
        if is_doubtful and side != policy.riskiest_side:
            flag = "Not decided, since a value is in doubt."
        facts = [["Flag", flag]]
        if answered.calls is not None:
            facts.append(["Call", self._call(answered.calls[row] if call is None else call)])
        view = {
            "sentence": sentence,
            "wary": is_doubtful or bool(answered.queried[row]),
            "facts": facts,
        }
        if answered.ranking.events and not is_doubtful:
            view |= {"chance": self._chance(row), "zones": self._zones}
        return view

    def classes(self, row: int) -> list[tuple[str, float, str]]:
        """Each of several, the likeliest first: its name, its chance, and that in words."""
        ranking, outcome = self.answered.ranking, self.model.layout.outcome
        if len(outcome.classes) < 3 or self.answered.doubtful[row]:
            return []
        percents, likeliest = class_percents(ranking)[row], ranking.class_chances[row].argmax()
        order = sorted(
            range(len(percents)), key=lambda label: (label != likeliest, -percents[label])
        )
        return [(outcome.naming.labels[y], percents[y], percent_text(percents[y])) for y in order]

    @cached_property
    def _flags(self) -> list[str]:
        return flag_words(self.model.policy, bool(self.model.layout.outcome.classes))

    @cached_property
    def _percents(self) -> Floats:
        ranking = self.answered.ranking
        chance = ranking.chance
        return np.column_stack(
            [in_percent(chance.value, ranking), *outwards(chance.low, chance.high)]
        )

    def _chance(self, row: int) -> View:
        """In the worst case of censoring, there is only the interval."""
        value, low, high = self._percents[row].tolist()
        least, most = (low, high) if np.isnan(value) else (value, value)
        count = {0: "fewer than 1", 100: "more than 99"}.get(round(most), f"about {round(most)}")
        count = count if least == most else f"from {low:g} to {high:g}"
        return {
            "text": " to ".join(dict.fromkeys(map(percent_text, (least, most)))),
            "interval": f"95% interval: {low:g}% to {high:g}%" if least == most else "",
            "hundred": f"Of 100 patients like this one, {count} would have the outcome "
            f"{self.model.layout.outcome.naming.target}.",
            "places": [low, least, most, high],
        }

    @cached_property
    def _cuts(self) -> list[float]:
        """The rule's on the chance's scale, rounded as a chance just past them is; or none."""
        if not self.answered.ranking.events:
            return []
        cuts, sign = self.answered.ranking.cuts[0], self.model.policy.rule.sign
        return (
            [] if np.isnan(cuts).any() else list(sign * np.ceil(sign * 1000 * cuts - 1e-6) / 1000)
        )

    @cached_property
    def _rule(self) -> str:
        """A threshold on the model's own risk is given as a chance. No other score is."""
        model, rule = self.model, self.model.policy.rule
        if self._cuts:
            return f"The model selects {selection_text(rule, 'chance', 1.0, self._cuts)}."
        outcome, column = model.layout.outcome, model.scorer.risk.column
        score = "score" if model.references.risk_scale else "separate score"
        score = score if outcome.classes else "prediction"
        score = f"value of {outcome.variables.label(column)}" if column else score
        return (
            f"The model selects {selection_text(rule, score, None, variables=outcome.variables)}."
        )

    def _call(self, call: int) -> str:
        rates, target = self.model.policy.calls, self.model.layout.outcome.naming.target
        if call == REVIEW or not rates:
            return "Review. The model makes no call for this patient."
        return (
            f"{opening(target)} is {_MADE[CALLS[call]].lower()}. With {level(rates.confidence)} "
            f"confidence, at most {level(rates.by_call[CALLS[call]])} of such calls are wrong."
        )

    @cached_property
    def _zones(self) -> list[tuple[str, float, float]]:
        """Where on the chance's scale, in percent, a patient like this is flagged or called."""
        ranking = self.answered.ranking
        return zones(
            self.model, ranking.curves[0][1], self._cuts, bool(np.any(ranking.batch.has_gap))
        )


def zones(
    model: Model, curve: ChanceCurve, cuts: list[float], has_gap: bool = False
) -> list[tuple[str, float, float]]:
    policy, found = model.policy, []
    # A call must agree with the flag, which only the riskiest side's boundary decides.
    riskiest = cuts[-1] if cuts and policy.risk_sign > 0 else None
    if cuts:
        span = (cuts[-1], 1.0) if policy.rule.sign > 0 else (0.0, cuts[0])
        found.append(("Flagged" if policy.selects_high_risk else "Selected as low risk", *span))
    for call, cut in model.cutoffs.on_chance(curve, has_gap).items() if model.cutoffs else ():
        if call == "rule_out":
            found.insert(0, (_MADE[call], 0.0, min(cut, riskiest or 1.0)))
        else:
            found.append((_MADE[call], max(cut, riskiest or 0.0), 1.0))
    return [(name, round(100 * start, 1), round(100 * end, 1)) for name, start, end in found]
