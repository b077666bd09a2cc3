"""`selcp plan`: how many labelled patients a study needs."""

import math
from argparse import Namespace

from selcp.conformal.planning import patients_to_yield, references_for_tolerance
from selcp.conformal.ranks import references_needed
from selcp.errors import InputError


def main(arguments: Namespace) -> None:
    alpha, share, confidence = arguments.alpha, arguments.share, arguments.confidence
    if arguments.tolerance < 0.001:
        raise InputError("--tolerance should be at least 0.001")
    classes = {f"class {number}": part for number, part in enumerate(arguments.prevalence, 1)}
    if len(classes) == 1:
        classes = {
            "with the event": arguments.prevalence[0],
            "without it": 1 - arguments.prevalence[0],
        }
    if classes and abs(sum(classes.values()) - 1) > 0.02:
        raise InputError("--prevalence takes the event's share, or shares that add up to 1")
    groups = {"selected": share, "unselected": 1 - share}
    groups |= {f"selected, {name}": share * part for name, part in classes.items()}
    references = references_for_tolerance(alpha, arguments.tolerance, confidence)
    print(
        f"A group needs {references:,} calibration patients for its coverage to lie within "
        f"{100 * arguments.tolerance:.4g} points of {100 * (1 - alpha):.4g}%\nwith "
        f"probability {confidence:g}. "
        f"With fewer than {references_needed(alpha):,}, no label can be ruled out.\n"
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
            "Patients censored before the horizon are no references. Uneven weights need "
            "somewhat more."
        )
    if classes:
        print(
            "`selective` needs the first two lines, and `selective_class` all of them. `guarded` "
            "counts a class on both sides, so it needs no more than these."
        )
