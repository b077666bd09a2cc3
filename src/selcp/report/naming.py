"""Groups of patients, the rule and the guarantee, in a clinician's words."""

from itertools import product

from selcp.conformal.methods import own_method
from selcp.conformal.policy import Conformal
from selcp.conformal.rules import AnyOf, Rule, Threshold, Tiers
from selcp.outcomes.base import Outcome
from selcp.outcomes.words import Words
from selcp.report.formats import level as as_percent
from selcp.report.formats import series
from selcp.variables import Variables

_SIDES = {"all": "patients", "selected": "selected patients", "unselected": "unselected patients"}


def group_name(words: Words, side: str, by: str = "", level: str = "") -> str:
    """As in "selected patients who are truly “ill”"."""
    patients = _SIDES.get(side, f"patients of the tier “{side}”")
    if by == "label":
        return f"{patients} {words.groups.get(level, f'with the outcome “{level}”')}"
    if by:
        return f"{patients} with {words.variables.group(by, level)}"
    return "all patients" if side == "all" else patients


def name_of_key(words: Words, sides: list[str], group: str) -> str:
    """From "side/class/subgroup", where a class or a subgroup can itself hold a slash."""
    labels = [*sorted(words.groups, key=len, reverse=True), ""]
    for side, label in product(["all", *sides], labels):
        start = f"{side}/{label}/" if label else f"{side}/"
        if f"{group}/".startswith(start):
            subgroup = group[len(start) :]
            name = group_name(words, side, "label" if label else "", label)
            return f"{name} ({words.variables.term(subgroup)})" if subgroup else name
    return group


def promised_to(
    conformal: Conformal, sides: list[str], strata: list[str], variables: Variables
) -> str:
    """Completes "The answers cover 90% ..."."""
    each_side = "in each tier" if len(sides) > 2 else "among the selected, among the rest"
    phrases = {
        (False, False): "over all patients together",
        (True, False): each_side,
        (False, True): "for each true outcome",
        (True, True): "for each true outcome on each side of the rule",
    }
    parts = ", ".join(
        phrases[part.by_side, part.by_class] for part in own_method(conformal).taxonomies
    )
    groups = series(parts.split(", "))
    if strata:
        groups += f", within each subgroup of {series(map(variables.label, strata))}"
    return (
        f"{groups}, on average over new sites, and not at each one" if conformal.by_site else groups
    )


def certain_of(outcome: Outcome, certain_risk: float | None) -> float | None:
    """The risk of a certain event. A predicted number has none, and is never given in percent."""
    return certain_risk if outcome.classes else None


def cut_text(value: float, certain: float | None) -> str:
    """A probability is given in percent, whichever way its column holds it."""
    return as_percent(value / certain) if certain else f"{value:.4g}"


def selection_text(
    rule: Rule,
    score: str,
    certain: float | None,
    boundaries: list[float] | None = None,
    variables: Variables | None = None,
) -> str:
    """Completes "The rule selects ...". `score` is a noun with no article, and `boundaries` are the
    rule's own on its scale.
    """
    cuts = series(cut_text(cut, certain) for cut in boundaries or rule.boundaries)
    if isinstance(rule, Threshold):
        return f"patients with a {score} of {cuts} or {'more' if rule.sign > 0 else 'less'}"
    if isinstance(rule, Tiers):
        return f"the {rule.end}est of {len(rule.cuts) + 1} tiers of {score}, cut at {cuts}"
    described = (variables or Variables()).phrase(rule.describe())
    if score == "score":
        return described
    if isinstance(rule, AnyOf):  # its conditions name what they read
        return described.replace("the risk is", f"the {score} is")
    return f"{described}, where the score is the {score}"


def score_name(words: Words, column: str | None, is_probability: bool) -> str:
    """What the rule reads, as a noun with no article."""
    if column:
        return f"value in “{words.variables.label(column)}”"
    return words.risk if is_probability else words.score or words.risk


def is_variant(measure: str) -> bool:
    """A measure that is repeated in another way has that way after a comma."""
    return ", " in measure
