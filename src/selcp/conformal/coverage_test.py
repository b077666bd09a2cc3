"""Whether a coverage guarantee holds in a group of new patients."""

from typing import NamedTuple

import numpy as np

from selcp.limits import FEWEST_JUDGED

HOLDS, FAILS, TOO_FEW = "holds", "fails", "too few patients to tell"
FALSE_FAILURES = 0.05
LARGEST_SHORTFALL = 0.05


class GroupTest(NamedTuple):
    word: str
    # For this group alone: it fails at 0.05 / groups.
    p_value: float


def verdict(
    covered_share: float,
    lower_limit: float,
    effective_patients: float,
    effective_references: float,
    alpha: float,
    groups: int,
) -> GroupTest:
    """Judges one of `groups` guarantees. The sizes need not be whole.

    It **fails** if a sound model would cover so few with a chance of at most 5% / `groups`. A
    sound model's own coverage varies with its references, so that chance is beta-binomial.

    Otherwise it **holds** only if the `lower_limit` of its 95% interval rules a real shortfall out.
    """
    if not effective_patients > 0 or np.isnan(covered_share):
        return GroupTest(TOO_FEW, np.nan)
    covered = min(max(covered_share, 0.0), 1.0) * effective_patients
    p_value = _chance_of_so_few(covered, effective_patients - covered, effective_references, alpha)
    if effective_patients < FEWEST_JUDGED:
        return GroupTest(TOO_FEW, p_value)
    if p_value <= FALSE_FAILURES / groups:
        return GroupTest(FAILS, p_value)
    return GroupTest(HOLDS if lower_limit >= short_coverage(alpha) else TOO_FEW, p_value)


def short_coverage(alpha: float) -> float:
    """A real shortfall: 5 points under the target, or twice the allowed misses if that is less."""
    return max(1 - alpha - min(alpha, LARGEST_SHORTFALL), 0.0)


def _chance_of_so_few(covered: float, missed: float, references: float, alpha: float) -> float:
    """The beta-binomial's lower tail, in a form that takes fractions of a patient.

    At most `covered` are covered when the model's coverage lies below the next patient's rank,
    and both of those are beta variables. The cut-off's rank is not rounded up, which is the
    least that any method promises.
    """
    from scipy.special import betainc, betaincc, betaincinv, ndtr

    if missed <= 0:
        return 1.0
    coverage = ((1 - alpha) * (references + 1), alpha * (references + 1))
    rank = (covered + 1, missed)
    normal = np.linspace(-8, 8, 161)
    # Average over the narrower of the two, across which the other changes smoothly.
    if _beta_variance(*coverage) < _beta_variance(*rank):
        chances = betaincc(*rank, betaincinv(*coverage, ndtr(normal)))
    else:
        chances = betainc(*coverage, betaincinv(*rank, ndtr(normal)))
    return float(np.average(chances, weights=np.exp(-(normal**2) / 2)))


def _beta_variance(a: float, b: float) -> float:
    return a * b / ((a + b) ** 2 * (a + b + 1))
