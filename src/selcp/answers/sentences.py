"""The parts of the one plain sentence that a patient's answer leads with."""

from collections.abc import Callable
from typing import NamedTuple

from selcp.conformal.policy import Policy
from selcp.numerics.arrays import Array
from selcp.numerics.draws import alike, row_keys
from selcp.numerics.texts import Texts

IN_DOUBT = "A value is in doubt, so every outcome remains possible."
QUERIED = "A value needs checking, and what follows holds only if it is right."


class Naming(NamedTuple):
    """An outcome in its user's own words: each class, what is predicted, and any earlier times."""

    labels: list[str]
    target: str
    sooner: tuple[str, ...] = ()


def worded(columns: list[Array], text: Callable[..., str]) -> Texts:
    """`text` of each row's values. Patients share few sentences, so each is written once."""
    examples, codes = alike(row_keys(columns, len(columns[0])))
    rows = zip(*(column[examples].tolist() for column in columns), strict=True)
    return Texts.of([text(*row) for row in rows], codes)


def opening(text: str) -> str:
    """With a capital, unless its user's own spelling would change, as in pT1."""
    return text[:1].upper() + text[1:] if text.split(" ")[0].islower() else text


def flag_words(policy: Policy, has_event: bool, what_for: str = "") -> list[str]:
    """What each side of the rule means. `what_for` names the event, where that is not plain."""
    selected, rest = "Flagged", "Not flagged"
    if has_event and not policy.selects_high_risk:
        selected, rest = "Selected as low risk", "Not selected as low risk"
    ending = f" for {what_for}" if what_for else ""
    ending += " within this batch" if policy.rule.basis == "batch" else ""
    *others, last = names = policy.side_names
    if names == ("unselected", "selected"):
        return [rest + ending, selected + ending]
    tiers = [*((rest, name) for name in others), (selected, last)]
    return [f"{flag}{ending} ({_tier(name)})" for flag, name in tiers]


def _tier(name: str) -> str:
    return name if name.startswith("tier") else f"{name} tier"
