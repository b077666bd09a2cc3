"""What a report calls things, for each kind of outcome."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from selcp.conformal.nonconformity import SCORES
from selcp.outcomes.class_names import ClassName
from selcp.variables import Variables


@dataclass(frozen=True)
class Words:
    """The defaults suit any outcome. A comment gives the sentence that a phrase completes."""

    outcome: str  # The outcome was ...
    risk: str = "prediction"  # patients with a ... of 20% or more
    score: str = ""  # the same, where it is no probability
    figures: str = "predictions"  # The ... are too high.
    labels: dict[str, str] = field(default_factory=dict)  # each label's heading
    in_cells: dict[str, str] = field(default_factory=dict)  # the same, in a table of patients
    cleared: str = "were told that there is no event"  # 5 of 20 patients with the event ...
    answer: str = "an answer"  # Each patient gets ...
    unlimited: str = "everything remains possible"  # With too few references, ...
    groups: dict[str, str] = field(default_factory=dict)  # patients ..., by label
    event: str = "the event"
    with_event: str = "with the event"  # patients ...
    sizes: dict[str, str] = field(default_factory=lambda: {"mean_size": "Mean size"})
    headings: dict[str, str] = field(default_factory=dict)  # of a patient's columns
    glossary: dict[str, str] = field(default_factory=dict)
    calibration_axes: tuple[str, str] = ("Predicted", "Observed")
    time_axis: str = "Time"
    causes: dict[str, str] = field(default_factory=dict)  # the hazards of ..., by cause
    curve: str = "Estimate"  # the name of its curves over time
    measures: str = "Intervals are from influence functions."
    assumes: str = ""  # what the guarantee rests on, besides exchangeable patients
    weighting: str = ""  # the same for a methods section, where it is weighted conformal prediction
    warning: str = ""  # for the end of a run
    variables: Variables = field(default_factory=Variables)

    @property
    def scores(self) -> dict[str, str]:
        return {name: score.phrase for name, score in SCORES.items()}


def within(horizon: float, time_unit: str | None) -> str:
    if not time_unit:
        return f"by time {horizon:,.10g}"
    years = round(horizon / 365.25)
    if time_unit.lower() in ("day", "days") and 0 < 365 * years <= horizon <= math.ceil(
        365.25 * years
    ):
        horizon, time_unit = years, "years"
    return f"within {horizon:,.10g} {time_unit.removesuffix('s') if horizon == 1 else time_unit}"


def of_number(name: str) -> Words:
    return Words(
        outcome=f"the measurement “{name}”",
        risk=f"predicted {name}",
        answer=f"an interval: the values of {name} that remain possible",
        unlimited="the interval is unbounded",
        sizes={"mean_size": "Mean width", "unbounded": "Unbounded"},
        headings={
            "risk": "Selection score",
            "label": f"Observed {name}",
            "prediction": f"Predicted {name}",
            "lower": "From",
            "upper": "To",
        },
        glossary={
            "Interval": "The prediction, give or take a margin. Patients who share references "
            "share the margin, so those who are harder to predict are covered less often.",
        },
        calibration_axes=("Prediction", "Mean outcome"),
    )


def of_classes(name: str, names: dict[str, ClassName], events: list[int]) -> Words:
    nouns = [each.noun for each in names.values()]
    event = " or ".join(nouns[position] for position in events)
    others = [noun for position, noun in enumerate(nouns) if position not in events]
    every = ", ".join(each.heading for each in names.values())
    return Words(
        outcome=f"“{name}” ({every}), with {event} as the event",
        risk=f"risk of {event}",
        score=f"score for {event}",
        figures="probabilities",
        labels={label: each.heading for label, each in names.items()},
        in_cells={label: each.heading.rpartition(" = ")[2] for label, each in names.items()},
        cleared=f"were told {others[0]}"
        if others[0][0] == "“" and not others[1:]
        else "had it left out of their set",
        answer="a set: the outcomes that remain possible",
        unlimited="an outcome always remains possible",
        groups={label: _having(each.noun) for label, each in names.items()},
        event=event,
        with_event=_having(event),
        sizes={"single": "One outcome", "empty": "Empty", "mean_size": "Mean size"},
        headings={"label": "True outcome", "probability": f"Probability of {event}"},
        glossary={
            "Set": "The outcomes that remain possible. Several mean that the model cannot "
            "tell. An empty set counts as a miss and calls for review; it never reassures.",
            "Probability": "The chance of the event. It is the model’s own, unless the calibration "
            "patients showed that to be off. Its 95% interval is for the share of the patients who "
            "are given this chance that have the event.",
            "Prediction": "The best-supported outcome. Some methods leave it and the confidence "
            "empty unless the set has one outcome, so as to claim no more than is known.",
            "Confidence": "How firmly the next-best outcome is set aside: one minus its p-value. "
            "It is not a chance of being right.",
            "Credibility": "How typical the patient is of the best outcome: its p-value. When it "
            "is low, seek other evidence. It is not a chance of the event.",
        },
        calibration_axes=("Predicted risk", "Observed share"),
        measures="Intervals are from influence functions: DeLong’s for the AUROC, and sandwich "
        "estimates for any calibration slope and intercept.",
    )


def _having(noun: str) -> str:
    return f"who are truly {noun}" if noun.startswith("“") else f"with {noun}"


def of_time(
    plain: Words,
    event: str,
    unit: str | None,
    competing: str | None,
    censoring: dict[str, Any] | None,
) -> Words:
    """`plain` are those of its two classes, and `censoring` is the fitted model, if it has one.

    `event` includes the horizon, as in "recurrence within 1,826 days".
    """
    dropped = censoring and censoring["dropped"] and plain.variables.term(censoring["dropped"])
    in_unit = f" ({unit})" if unit else ""
    outcome = f"{event} (the horizon)"
    if competing:
        outcome += (
            f", with {competing} as a competing event"
            if "competing" not in competing
            else f", with {competing}"
        )
    c_index = "Uno’s, in Wolbers’ form for competing events" if competing else "Uno’s"
    curve = "Aalen–Johansen" if competing else "Kaplan–Meier"
    assumes = "Patients lost before the horizon are taken at their worst case, so the guarantee "
    assumes += "assumes nothing about censoring."
    if censoring:
        assumes = (
            "The guarantee rests on a Cox model of censoring, whose weights stand in for patients "
            "lost before the horizon. It can fail if that model is wrong, or if loss depends on "
            f"something unmeasured. The mean weight, ideally 1, was {censoring['mean_weight']:.2f}."
        )
    return replace(
        plain,
        outcome=outcome,
        risk=f"risk of {event}",
        score=f"score for {event}",
        labels={
            "event": event,
            "event_free": f"without {event}",
            "unknown": "lost before the horizon",
            "competing": f"{competing} first",
        },
        in_cells={"event_free": "no event"},
        cleared="were told not to expect it",
        answer=f"a set: {event}, no such event, or both if it is open",
        groups={
            "event": f"with {event}",
            "event_free": f"without {event}",
            "unknown": "lost before the horizon",
        },
        event=event,
        with_event=f"known to have had {event}",
        headings=plain.headings
        | {
            "label": "At the horizon",
            "probability": f"Probability of {event}",
            "lower": f"Not expected before{in_unit}",
        },
        time_axis=f"Time{in_unit}",
        glossary=plain.glossary
        | {
            "Bound on the time": "No event is expected before it (lower). It is a separate "
            "guarantee, for each side of the rule and not a class, and can disagree with the set."
        },
        calibration_axes=("Predicted risk", "Observed risk at the horizon"),
        curve=curve,
        measures=f"Measures are at the horizon, where the observed risk is {curve}’s. The C index "
        f"is {c_index}. Weights for censoring "
        "are Kaplan–Meier’s, but a Cox model’s where marked and for any calibration slope, "
        "intercept or curve. Intervals are from influence functions.",
        assumes=assumes,
        weighting="Patients lost before the horizon were handled by inverse probability of "
        "censoring weights from a Cox model, in weighted conformal prediction"
        if censoring
        else "",
        warning=f"The censoring model leaves out “{dropped}”, which all but fixes the length of "
        "follow-up."
        if dropped
        else "",
    )
