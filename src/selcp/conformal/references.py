"""New patients, the calibration patients, and which side of the rule each is on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from selcp.conformal.rules import Rule, Sides
from selcp.conformal.site_weights import one_for_each_site
from selcp.numerics.arrays import Array, Floats, Ints, Keys, Mask
from selcp.numerics.draws import distinct, uniform


@dataclass(frozen=True)
class Batch:
    """Patients to answer for. References come only from a patient's own stratum.

    `weights` are the patients' own inverse probability of censoring weights, which are ones
    without censoring. `priority` is for a rule that reads columns.
    """

    risk: Floats
    keys: Keys
    strata: Ints
    weights: Floats
    priority: Floats | None = None
    has_gap: Mask | bool = False

    @classmethod
    def of_nobody(cls, known: "References") -> "Batch":
        none, priority = (
            np.zeros(0),
            known.extra["priority"][:0] if "priority" in known.extra else None,
        )
        return cls(none, none.astype(np.uint64), none.astype(np.int64), none, priority)


@dataclass(frozen=True)
class References:
    """One entry for each calibration patient.

    `values` hold, by score, the scores of their true outcomes. `extra` holds what only some kinds
    of outcome or rule have: the model's `probability` of the event, a `weight`, the
    `horizon_weight` that they would have at the horizon, a `priority`, whether one `has_gap`,
    `score_if_<label>` where the label is unknown, and the number of their `site` if the guarantee
    is for a new site.
    `fitted` is what the weights came from.
    """

    risk: Floats
    tie_break: Floats
    strata: Ints
    outcomes: Array
    values: dict[str, Floats]
    extra: dict[str, Floats] = field(default_factory=dict)
    fitted: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.risk)

    @cached_property
    def weights(self) -> Floats:
        """Inverse probability of censoring weights, which are ones without censoring."""
        return self.extra.get("weight", np.ones(len(self)))

    @cached_property
    def has_gap(self) -> Mask:
        """Who lacks a value that the model reads."""
        return self.extra.get("has_gap", np.zeros(len(self))) > 0

    def weights_in(self, chosen: Mask) -> Floats:
        """Of the usable patients who make up one reference set."""
        if "site" in self.extra:
            return one_for_each_site(self.weights[chosen], self.extra["site"][chosen])
        return self.weights[chosen]

    @property
    def fitted_for_new_patients(self) -> dict[str, Any]:
        """What their own weights come from. Against whole sites, a patient weighs 1."""
        return {} if "site" in self.extra else self.fitted

    @cached_property
    def usable(self) -> Mask:
        """A patient of no weight still helps to place a rule's boundary, but is no reference."""
        return self.weights > 0

    @cached_property
    def risk_scale(self) -> float | None:
        """1 or 100 if the risk is the model's own probability, as a share or in percent."""
        own = self.extra.get("probability", np.nan)
        return next((s for s in (1.0, 100.0) if (np.abs(self.risk / s - own) < 1e-7).all()), None)

    def need_a_curve_for_each_side(self, rule: Rule) -> bool:
        """Whether the rule knows something about a patient that the model does not.

        Otherwise the chance would run backwards at the threshold. Nor may it depend on who else
        is in the batch.
        """
        return rule.basis != "batch" and bool(rule.columns or not self._risk_follows_probability)

    @cached_property
    def _risk_follows_probability(self) -> bool:
        """On any scale or rounding."""
        if "probability" not in self.extra or not len(self):
            return True
        order = np.argsort(self.extra["probability"], kind="stable")
        rises, steps = np.diff(self.extra["probability"][order]) > 0, np.diff(self.risk[order])
        moves = np.abs(steps) > 1e-7 * max(1.0, np.abs(self.risk).max())  # beyond rounding
        return bool(rises[moves].all() and len(set(np.sign(steps[moves]))) < 2)

    def take(self, chosen: Mask) -> "References":
        values, extra = (
            {name: column[chosen] for name, column in columns.items()}
            for columns in (self.values, self.extra)
        )
        return References(
            self.risk[chosen],
            self.tie_break[chosen],
            self.strata[chosen],
            self.outcomes[chosen],
            values,
            extra,
            self.fitted,
        )


def assign_sides(rule: Rule, references: References, batch: Batch, seed: int) -> Sides:
    reference_risk, risk = rule.sign * references.risk, rule.sign * batch.risk
    if batch.priority is not None:
        reference_risk, risk = references.extra["priority"], batch.priority
    if rule.basis == "fixed":
        return rule.sides(reference_risk, risk)
    # Identical patients must differ for top k to be exactly k, but elsewhere must not, or a
    # patient's answer would depend on who else is in the batch.
    keys = distinct(batch.keys) if rule.basis == "batch" else batch.keys
    tie_break = np.concatenate([references.tie_break, uniform(keys, seed, "batch")])
    order = np.lexsort((tie_break, np.concatenate([reference_risk, risk])))
    ranks = np.empty(len(order))
    ranks[order] = np.arange(len(order))
    return rule.sides(ranks[: len(reference_risk)], ranks[len(reference_risk) :])
