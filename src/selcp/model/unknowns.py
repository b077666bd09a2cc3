"""What a patient lacks, and whether measuring it could change what they are told."""

from dataclasses import replace
from itertools import compress

import numpy as np

from selcp.answers.sentences import worded
from selcp.conformal.calls import REVIEW, RULE_IN, Cutoffs
from selcp.conformal.ranking import Ranking
from selcp.conformal.references import assign_sides
from selcp.model.scorer import ScoredCohort
from selcp.numerics.arrays import Floats, Ints
from selcp.numerics.texts import Texts

MOST_NAMED = 5


def about_unknowns(
    patients: ScoredCohort, ranking: Ranking, cutoffs: Cutoffs | None, calls: Ints | None
) -> Texts:
    """A sentence or two for each patient who has a gap."""
    cohort, scorer, rows = patients.cohort, patients.scorer, patients.has_gap
    read = scorer.encoder.columns + (scorer.risk.encoder.columns if scorer.risk.encoder else [])
    names = [name for name in cohort.layout.inputs if name in read and name in cohort.gapped]
    flag, call = np.zeros((2, len(cohort)), dtype=bool)
    is_median = np.isnan(patients.risk_range[0])
    for end in patients.risk_range:
        risk = np.where(is_median, patients.risk, end)
        side = _sides_at(risk, patients, ranking)
        flag |= side != ranking.sides.side
        if cutoffs:
            made, is_riskiest = (
                cutoffs.passed(risk, cutoffs.values),
                side == ranking.policy.riskiest_side,
            )
            call |= np.where((made == RULE_IN) == is_riskiest, made, REVIEW) != calls

    def sentence(is_median: bool, flag: bool, call: bool, *lacks: bool) -> str:
        unknown = [cohort.outcome.variables.label(name) for name in compress(names, lacks)]
        said = f"Unknown: {', '.join(unknown[:MOST_NAMED])}"
        said += f" and {len(unknown) - MOST_NAMED} more." if unknown[MOST_NAMED:] else "."
        changed = (
            "the answer"
            if is_median
            else " or ".join(compress(["the flag", "the call"], [flag, call]))
        )
        it = "them" if unknown[1:] else "it"
        return f"{said} Measuring {it} could change {changed}." if changed else said

    columns = [is_median, flag, call, *(np.isnan(cohort[name]) for name in names)]
    return worded([column[rows] for column in columns], sentence)


def _sides_at(risk: Floats, patients: ScoredCohort, ranking: Ranking) -> Ints:
    """Each patient's side, if their risk alone were this."""
    rule, sides = ranking.policy.rule, ranking.sides
    if rule.basis == "batch":
        signed, own = rule.sign * risk, rule.sign * patients.risk
        last_in, first_out = (
            own[sides.selected].min(initial=np.inf),
            own[~sides.selected].max(initial=-np.inf),
        )
        return np.asarray(np.where(sides.selected, signed >= first_out, signed > last_in), np.int64)
    batch = replace(ranking.batch, risk=risk, priority=rule.priority(risk, patients.cohort))
    return assign_sides(rule, ranking.references, batch, ranking.policy.seed).side
