"""`selcp plan`: how many labelled patients a study needs."""

import math
from argparse import Namespace

from selcp.cli import plan_model
from selcp.conformal.cutoffs import fewest_faultless
from selcp.conformal.planning import patients_to_yield, references_for_tolerance
from selcp.conformal.ranks import references_needed
from selcp.errors import InputError

MOST_STARTS = 6


def main(arguments: Namespace) -> None:
    model = plan_model.needs_of(arguments)
    _print_coverage(arguments)
    if model:
        plan_model.print_needs(arguments, *model)
    for call, rate in (("in", arguments.rule_in), ("out", arguments.rule_out)):
        if rate:
            _print_call(call, rate, arguments.confidence)


def _print_coverage(arguments: Namespace) -> None:
    alpha, confidence = arguments.alpha, arguments.confidence
    if arguments.tolerance < 0.001:
        raise InputError("--tolerance should be at least 0.001")
    groups = _groups(arguments)
    references = references_for_tolerance(alpha, arguments.tolerance, confidence)
    print(
        f"A group needs {references:,} calibration patients for its coverage to lie within "
        f"{100 * arguments.tolerance:.4g} points of {100 * (1 - alpha):.4g}%\nwith "
        f"probability {confidence:g}. "
        f"With fewer than {references_needed(alpha):,}, every set holds every outcome.\n"
    )
    print(f"{'To have that many':<28}{'share':>8}{'calibration':>14}{'labelled':>12}")
    for name, part in groups.items():
        calibration = patients_to_yield(references, part * (1 - arguments.unknown), confidence)
        labelled = math.ceil(calibration / arguments.calibration_share)
        print(f"{name:<28}{part:>8.1%}{calibration:>14,}{labelled:>12,}")
    print(
        f"\nEach size yields enough with probability {confidence:g}, when "
        f"{arguments.calibration_share:.0%} of the labelled patients calibrate."
    )
    if arguments.unknown:
        print(
            "Patients censored before the horizon do not calibrate. Uneven weights need "
            "somewhat more."
        )
    print("`selective` needs the first two lines.")
    if arguments.event_rate:
        print("`guarded`, the default for classes, also needs each line that starts with “all”.")
    elif not arguments.parameters:
        print("`guarded`, the default for classes, also needs each class: add --event-rate.")
    if arguments.prevalence:
        print("`selective_class` needs each class on each side.")


def _groups(arguments: Namespace) -> dict[str, float]:
    """Each group that a method calibrates in, with its share of all patients."""
    share = arguments.share
    everyone = _classes(arguments.event_rate, "--event-rate")
    selected = {
        name: share * part for name, part in _classes(arguments.prevalence, "--prevalence").items()
    }
    rest = {name: everyone[name] - part for name, part in selected.items() if name in everyone}
    if everyone and selected and (everyone.keys() != selected.keys() or min(rest.values()) < 1e-4):
        raise InputError(
            "--share and --prevalence leave none of a class of --event-rate among the unselected; "
            "--prevalence is of the selected, and --event-rate of all patients"
        )
    groups = {"selected": share, "unselected": 1 - share}
    for side, classes in (("all", everyone), ("selected", selected), ("unselected", rest)):
        groups |= {f"{side}, {name}": part for name, part in classes.items()}
    return groups


def _classes(shares: list[float], flag: str) -> dict[str, float]:
    if len(shares) == 1:
        return {"with the event": shares[0], "without it": 1 - shares[0]}
    if shares and abs(sum(shares) - 1) > 0.02:
        raise InputError(f"{flag} takes the event's share, or shares that add up to 1")
    return {f"class {number}": part for number, part in enumerate(shares, 1)}


def _print_call(call: str, rate: float, confidence: float) -> None:
    """A larger calibration set tests more cut-offs, and so asks more of each."""
    print(
        f"\nTo rule {call} with at most {100 * rate:.4g}% of the calls wrong, at confidence "
        f"{confidence:g}, this many calibration\npatients must lie beyond the cut-off with none "
        "of them wrong. Each error takes more.\n"
    )
    print(f"{'Calibration patients':<28}{'beyond the cut-off':>22}")
    counts = [
        fewest_faultless(rate, (1 - confidence) / starts) for starts in range(1, MOST_STARTS + 2)
    ]
    sizes = [count * 2**doubling for doubling, count in enumerate(counts)]
    for count, low, high in zip(counts, sizes, sizes[1:], strict=False):
        print(f"{f'{low:,} to {high - 1:,}':<28}{count:>22,}")
