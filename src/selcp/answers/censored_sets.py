"""Whether an event comes by a horizon, and a bound on its time, when follow-up can end sooner."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from selcp.answers import censored_tallies
from selcp.answers.base import Columns
from selcp.answers.patients import ScoredPatients
from selcp.answers.sentences import Naming, worded
from selcp.answers.set_sentences import in_percent, percent_text
from selcp.answers.sets import SetAnswers
from selcp.conformal.answers import Answer, Sets
from selcp.conformal.nonconformity import LABEL_SCORES, LabelScore
from selcp.conformal.ranking import Ranking
from selcp.conformal.scores import Scores, event_probability, log_hazards
from selcp.conformal.time_bound import SortedTimes, lower_bound, time_scores
from selcp.errors import InputError
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.numerics.intervals import wilson
from selcp.numerics.texts import Texts
from selcp.survival.censoring import check_horizon, fit_censoring
from selcp.survival.censoring_model import CensoringModel
from selcp.survival.curves import STEPS, UNKNOWN, labels_at
from selcp.survival.hazards import CauseHazards

RISK_COVARIATE = "(the risk)"
SOONER = "Sooner:"


@dataclass(frozen=True)
class CensoredSets(SetAnswers):
    """Known labels have inverse probability of censoring weights, except in the worst case."""

    is_censored = True
    guaranteed: ClassVar[dict[str, tuple[str, str]]] = {
        "coverage": ("weighted_covered", "weight"),
        "bound_coverage": ("weighted_bound", "weight"),
    }

    horizon: float
    also_at: list[float]

    @property
    def earlier_columns(self) -> list[str]:
        return [f"probability_{time:.10g}" for time in self.also_at]

    def further_columns(self, ranking: Ranking, patients: ScoredPatients) -> dict[str, Array]:
        """The earlier chances lie on one curve that ends at the chance, so none can be higher."""
        columns, hazards = super().further_columns(ranking, patients), patients.cause_hazards
        if not (hazards and self.also_at):
            return columns
        risks = hazards.earlier_risks(corrected_log_hazards(ranking, hazards))
        capped = (np.minimum(risk, ranking.chance.value) for risk in risks)
        return columns | dict(zip(self.earlier_columns, capped, strict=True))

    def sentences(
        self, answer: Sets, ranking: Ranking, calls: Ints | None, further: Columns, naming: Naming
    ) -> Texts:
        said = super().sentences(answer, ranking, calls, further, naming)
        if not self.also_at:
            return said

        def sooner(*percents: float) -> str:
            parts = (
                f"{percent_text(p)} {by}" for p, by in zip(percents, naming.sooner, strict=True)
            )
            return f"{SOONER} {'; '.join(parts)}."

        last = in_percent(ranking.chance.value, ranking)
        earlier = [np.minimum(np.round(100 * further[name]), last) for name in self.earlier_columns]
        return said.then(" ", worded(earlier, sooner))

    @classmethod
    def scores(cls) -> Mapping[str, LabelScore]:
        return {"posterior": LABEL_SCORES["posterior"]}

    def true_scores(self, scores: Scores, labels: Array) -> dict[str, Floats]:
        """An unknown label gets the larger score, which is its worst case."""
        known = super().true_scores(scores, labels)["posterior"]
        return {"posterior": np.where(labels == UNKNOWN, scores["posterior"].max(axis=1), known)}

    def reference_extras(
        self, known: ScoredPatients, chosen: Mask, censoring: str | None
    ) -> tuple[dict[str, Floats], dict[str, Any]]:
        extra, fitted = super().reference_extras(known, chosen, censoring)
        y, worst_case = known.cohort.outcomes[chosen], censoring == "worst_case"
        if worst_case:
            is_unknown = known.cohort.labels[chosen] == UNKNOWN
            unknown = np.where(is_unknown, known.scores["posterior"][chosen].T, np.nan)
            extra |= {f"score_if_{label}": scores for label, scores in enumerate(unknown)}
        else:
            model, weights = self._fit_censoring(known)
            extra["weight"], fitted = weights[chosen], {"censoring": asdict(model)}
            covariates = {name: column[chosen] for name, column in _covariates(known).items()}
            extra["horizon_weight"] = model.at_horizon(covariates)
        if (hazards := known.cause_hazards) is not None:
            hazard = known.scores["log_hazard"][chosen]
            extra["time_score"] = time_scores(
                hazard,
                hazards.baseline,
                y["time"],
                y["status"],
                self.horizon,
                worst_case=worst_case,
            )
        return extra, fitted

    def own_weights(self, fitted: dict[str, Any], patients: ScoredPatients) -> Floats:
        if not fitted:
            return super().own_weights(fitted, patients)
        return CensoringModel(**fitted["censoring"]).at_horizon(_covariates(patients))

    def evidence_weights(self, patients: ScoredPatients) -> Floats:
        """From the cohort that is measured. Another cohort's model of censoring would mislead."""
        y = patients.cohort.outcomes
        try:
            check_horizon(y["time"], y["status"], self.horizon)
        except InputError:  # only the worst case can be measured
            return np.zeros(len(y))
        try:
            return self._fit_censoring(patients)[1]
        except InputError:
            return fit_censoring({}, y["time"], y["status"], self.horizon)[1]

    def _fit_censoring(self, patients: ScoredPatients) -> tuple[CensoringModel, Floats]:
        y, derived = patients.cohort.outcomes, [] if patients.risk_column else [RISK_COVARIATE]
        return fit_censoring(_covariates(patients), y["time"], y["status"], self.horizon, derived)

    def tallied_columns(self, ranking: Ranking, patients: ScoredPatients) -> dict[str, Array]:
        """The bound on the time, which has its own guarantee and is never adjusted to the set."""
        known, lower = ranking.references, np.full(len(patients.risk), np.nan)
        if (hazards := patients.cause_hazards) is None:
            return {"lower": lower}
        covariates = _covariates(patients)

        def sort(peers: Mask) -> SortedTimes:
            return SortedTimes.of(known.extra["time_score"][peers], known.weights_in(peers))

        for group in ranking.groups(by_side=True):
            members, references = group.members, ranking.table("times", group, sort)
            lower[members] = lower_bound(
                references,
                patients.scores["log_hazard"][members],
                hazards.baseline,
                _weights_on_grid(
                    known.fitted_for_new_patients, {n: c[members] for n, c in covariates.items()}
                ),
                self.horizon,
                ranking.policy.conformal.level(len(references.ordered)),
            )
        # The conformal bound spends its misses on a side's riskiest patients, and would reassure
        # them. An earlier bound only raises coverage.
        own, alpha = corrected_log_hazards(ranking, hazards), ranking.policy.conformal.alpha
        return {"lower": np.minimum(lower, hazards.last_time_within(own, alpha))}

    def results(self, answer: Answer, labels: Array, weights: Floats) -> dict[str, Array]:
        results = super().results(answer, labels, weights)
        return results | {"covered": results["covered"] & (labels != UNKNOWN), "weight": weights}

    def tallies(self, results: Columns, y: Array, needed: int) -> dict[str, Array]:
        plain, labels = (
            super().tallies(results, y, needed),
            labels_at(y["time"], y["status"], self.horizon),
        )
        return plain | censored_tallies.tallies(plain, results, labels, y["time"])

    def hits(self, counts: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
        return censored_tallies.hits(counts)

    def coverage_interval(self, counts: pd.DataFrame) -> tuple[Floats, Floats]:
        hits, total, effective_size = self.hits(counts)
        return wilson(hits / np.where(total > 0, total, np.nan), effective_size)

    def shares(self, counts: pd.DataFrame) -> pd.DataFrame:
        return censored_tallies.shares(super().shares(counts), counts, self.classes)


def corrected_log_hazards(ranking: Ranking, hazards: CauseHazards) -> Floats:
    """With which each patient's curve ends at their chance, if they have one."""
    own = event_probability(ranking.scores["posterior"], ranking.events)
    return hazards.ending_at(log_hazards(ranking.scores), own, ranking.chance.value)


def _covariates(patients: ScoredPatients) -> dict[str, Floats]:
    inputs = {
        name: column for name, column in patients.inputs.items() if name != patients.risk_column
    }
    return {RISK_COVARIATE: patients.risk} | inputs


def _weights_on_grid(
    fitted: dict[str, Any], covariates: dict[str, Floats]
) -> Callable[[slice], Floats]:
    if fitted:
        return CensoringModel(**fitted["censoring"]).on_grid(covariates)
    ones = np.broadcast_to(1.0, (len(covariates[RISK_COVARIATE]), STEPS + 1))
    return lambda rows: ones[rows]
