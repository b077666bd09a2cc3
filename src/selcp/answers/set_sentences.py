"""A chance, a flag and a set or call, in a sentence that is true of the method that gave them."""

import numpy as np

from selcp.answers.sentences import Naming, flag_words, opening, worded
from selcp.conformal.answers import Sets
from selcp.conformal.calls import REVIEW, RULE_IN, RULE_OUT
from selcp.conformal.policy import Calls, Policy
from selcp.conformal.ranking import Ranking
from selcp.conformal.ranks import exact
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.numerics.draws import alike, row_keys
from selcp.numerics.texts import Texts

# The textbook methods can leave out the likeliest outcome, or every outcome.
AT_ODDS = "The prediction set leaves out the likeliest outcome, so this needs review."
LIKELIEST, ALSO_POSSIBLE = "Likeliest:", "Also possible:"


def of_two(sets: Sets, ranking: Ranking, calls: Ints | None, naming: Naming) -> Texts:
    """As in "Chance of relapse: 19% (15 to 24). Not flagged. Both outcomes remain possible."."""
    policy, chance, (event,) = ranking.policy, ranking.chance, ranking.events
    flags, most = flag_words(policy, has_event=True), _nearly_all(policy.conformal.alpha)
    patients = "the patients in this subgroup" if policy.strata else "the patients"

    def of_set(has_event: bool, has_other: bool, is_at_odds: bool, compares: bool) -> str:
        if is_at_odds:
            return AT_ODDS
        if has_event and has_other:
            return "Both outcomes remain possible."
        if not compares:
            return (
                f"The prediction set holds only {naming.labels[event if has_event else 1 - event]}."
            )
        way, whom = ("higher", "do not have") if has_event else ("lower", "have")
        return f"This is {way} than for {most} of {patients} who {whom} that outcome."

    def sentence(value: float, low: int, high: int, side: int, call: int, *of: bool) -> str:
        last = f"{opening(_of_call(call, policy.calls))}." if policy.calls else of_set(*of)
        return f"Chance of {naming.target}: {chance_text(value, low, high)}. {flags[side]}. {last}"

    columns: list[Array] = [in_percent(chance.value, ranking), *outwards(chance.low, chance.high)]
    columns += [ranking.sides.side, _or_review(calls, sets), *sets.keep.T[[event, 1 - event]]]
    return worded([*columns, _at_odds(sets, ranking), _compares(sets, ranking)], sentence)


def of_several(sets: Sets, ranking: Ranking, calls: Ints | None, naming: Naming) -> Texts:
    """As in "Likeliest: a, 93%. Also possible: b, 4%. Not flagged for c."."""
    made, likeliest = _or_review(calls, sets), ranking.class_chances.argmax(axis=1)
    denied = np.where(ranking.is_event, made[:, None] == RULE_OUT, made[:, None] == RULE_IN)
    listed = sets.keep & ~denied
    listed[np.arange(len(listed)), likeliest] = True
    percents = np.where(listed, class_percents(ranking), -1)
    examples, kinds = alike(row_keys([likeliest, *percents.T], len(percents)))
    lists = _lists(likeliest[examples], percents[examples], naming.labels).at(kinds)

    def last(side: int, call: int, is_at_odds: bool) -> str:
        said = ending(ranking.policy, naming, side, call)
        return f"{said} {AT_ODDS}" if is_at_odds and call == REVIEW else said

    return lists.then(". ", worded([ranking.sides.side, made, _at_odds(sets, ranking)], last))


def _lists(likeliest: Ints, percents: Floats, names: list[str]) -> Texts:
    """Of the classes whose percent is not -1. Whole lists seldom repeat, but their parts do."""
    is_first, counts = np.arange(len(names)) == likeliest[:, None], (percents >= 0).sum(axis=1)
    rows, places = np.nonzero(np.arange(len(names)) < counts[:, None])
    labels = np.where(is_first, -np.inf, -percents).argsort(axis=1, kind="stable")[rows, places]

    def part(place: int, label: int, percent: float) -> str:
        lead = (LIKELIEST, f". {ALSO_POSSIBLE}", ";")[place]
        return f"{lead} {names[label]}, {percent_text(percent)}"

    return worded([places.clip(max=2), labels, percents[rows, labels]], part).in_runs(counts)


def ending(policy: Policy, naming: Naming, side: int, call: int) -> str:
    """The flag and any call, after a list of several classes."""
    flag = f"{flag_words(policy, True, naming.target)[side]}."
    if not policy.calls:
        return flag
    return f"{flag} {opening(naming.target)} is {_of_call(call, policy.calls)}."


def class_percents(ranking: Ranking) -> Floats:
    percents = np.round(100 * ranking.class_chances)
    if len(ranking.events) == 1:
        percents[:, ranking.events[0]] = in_percent(ranking.chance.value, ranking)
    return percents


def in_percent(chance: Floats, ranking: Ranking) -> Floats:
    """Whole, unless rounding would carry it across the flag's threshold: 49.6 is not 50."""
    shown, sign = np.round(100 * chance), ranking.policy.rule.sign
    for cut in ranking.cuts.T:
        is_past = sign * chance >= sign * cut
        crosses = is_past != (sign * shown / 100 >= sign * cut)
        away = np.where(is_past, sign, -sign)
        shown = np.where(crosses, away * np.ceil(away * 1000 * chance - 1e-9) / 10, shown)
    return shown


def outwards(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """An interval in whole percent."""
    return np.floor(100 * low + 1e-9), np.ceil(100 * high - 1e-9)


def percent_text(percent: float) -> str:
    """No patient is told that the event is impossible, or certain."""
    return {0.0: "under 1%", 100.0: "over 99%"}.get(percent, f"{percent:g}%")


def chance_text(value: float, low: float, high: float) -> str:
    """In the worst case of censoring, there is only a range."""
    if np.isnan(value):
        return f"{percent_text(low)} to {percent_text(high)}"
    return f"{percent_text(value)} ({min(low, 99):g} to {max(high, 1):g})"


def _or_review(calls: Ints | None, sets: Sets) -> Ints:
    return np.full(len(sets.keep), REVIEW) if calls is None else calls


def _of_call(call: int, rates: Calls) -> str:
    if call != REVIEW:
        return "ruled in" if call == RULE_IN else "ruled out"
    first, *second = (name.replace("rule_", "ruled ") for name in rates.by_call)
    return f"neither {first} nor {second[0]}" if second else f"not {first}"


def _at_odds(sets: Sets, ranking: Ranking) -> Mask:
    return ~sets.covers(ranking.class_chances.argmax(axis=1))


def _compares(sets: Sets, ranking: Ranking) -> Mask:
    """Whether a label is left out only when the chance is beyond most of that class's."""
    found = np.zeros(len(sets.keep), dtype=bool)
    if sets.ranks_chance_in_each_class and not ranking.has_a_curve_for_each_side:
        for members, curve in ranking.curves:
            found[members] = curve.rises
    return found


def _nearly_all(alpha: float) -> str:
    share = 1 - exact(alpha)
    if share.denominator > 100:
        return f"{100 * float(share):.4g}%"
    return f"{share.numerator} in {share.denominator}"
