"""The part of `selcp plan` that says how many patients it takes to fit the model."""

import math
from argparse import Namespace

from selcp.errors import InputError
from selcp.metrics import sample_size
from selcp.metrics.sample_size import CRITERIA, Needs

_DETAILS = ("auroc", "r2", "events_seen", "mean", "sd")


def needs_of(arguments: Namespace) -> tuple[str, Needs] | None:
    """What the model is like, in words, and what each criterion asks for. None if not asked."""
    if arguments.parameters is None:
        if given := [name for name in _DETAILS if getattr(arguments, name) is not None]:
            raise InputError(
                f"--{given[0].replace('_', '-')} needs --parameters: the number of coefficients "
                "that may enter the model"
            )
        return None
    if arguments.parameters < 1:
        raise InputError("--parameters should be at least 1")
    if len(arguments.event_rate) > 1:
        raise InputError(
            "Riley's criteria are for two classes; give --event-rate the event's share alone"
        )
    return _for_event(arguments) if arguments.event_rate else _for_number(arguments)


def _for_event(arguments: Namespace) -> tuple[str, Needs]:
    (risk,), seen, auroc = arguments.event_rate, arguments.events_seen, arguments.auroc
    if (auroc is None) == (arguments.r2 is None):
        raise InputError("--parameters needs either --auroc or --r2, as expected in new patients")
    if arguments.mean is not None or arguments.sd is not None:
        raise InputError("--mean and --sd are for a number, and --event-rate for an event")
    if auroc and auroc <= 0.5:
        raise InputError("--auroc should be above 0.5, which is that of a coin toss")
    if arguments.unknown and not seen:
        raise InputError(
            "for a time to an event, --parameters needs --events-seen: the share of patients who "
            "are seen to have the event at any time in follow-up"
        )
    if seen:
        most = sample_size.most_r2_of_time(seen)
        r2 = arguments.r2 or sample_size.r2_of_time(auroc, seen, risk)
        needs = sample_size.for_time(arguments.parameters, min(r2, most), seen, risk)
    else:
        most = sample_size.most_r2_of_classes(risk)
        r2 = arguments.r2 or sample_size.r2_of_classes(auroc, risk)
        needs = sample_size.for_two_classes(arguments.parameters, min(r2, most), risk)
    if r2 > most:
        raise InputError(
            f"--r2 is Cox and Snell's, which with this share of events is at most {most:.3f}. If "
            "yours is Nagelkerke's, multiply it by that"
        )
    return (
        f"{'a time to an event' if seen else 'two classes'}, at a Cox–Snell R² of {r2:.3f}",
        needs,
    )


def _for_number(arguments: Namespace) -> tuple[str, Needs]:
    mean, sd = arguments.mean, arguments.sd
    if arguments.r2 is None or arguments.auroc or arguments.events_seen or arguments.unknown:
        raise InputError("--parameters needs --event-rate for an event, or --r2 alone for a number")
    variation = None
    if mean is not None or sd is not None:
        if not (mean and sd and 0 < sd / abs(mean) < 1e6):
            raise InputError("give both --mean, which is not 0, and a positive --sd")
        variation = sd / abs(mean)
    needs = sample_size.for_number(arguments.parameters, arguments.r2, variation)
    return f"a number, at an R² of {arguments.r2:g}", needs


def print_needs(arguments: Namespace, model: str, needs: Needs) -> None:
    share = arguments.training_share
    print(f"\nRiley's criteria, to fit {arguments.parameters:,} parameters for {model}:\n")
    print(f"{'To have':<38}{'training':>12}{'labelled':>12}")
    rows = {CRITERIA[name]: count for name, count in needs.items()}
    for aim, count in (rows | {"all of these": max(needs.values())}).items():
        print(f"{aim:<38}{count:>12,.0f}{math.ceil(count / share):>12,}")
    print(
        f"\nThat is when {share:.0%} of the labelled patients train. Take the largest labelled "
        "size of both tables.\nWith `split.folds`, the same patients both train and calibrate: "
        "give the share that is not\ntested as --training-share and as --calibration-share."
    )
