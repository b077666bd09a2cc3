"""A line of the benchmark's table, and how its two times are taken."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Row(NamedTuple):
    work: str
    ours: float
    peer: float
    result: str
    target: str
    agreement: str
    holds: bool


def timed(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The best of `repeats`, and the result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def faster(
    work: str, ours: float, peer: float, target: float | None, agreement: str, agrees: bool
) -> Row:
    ratio = peer / ours
    return Row(
        work,
        ours,
        peer,
        f"{ratio:.1f}x faster",
        f"{target:g}x" if target else "–",
        agreement,
        agrees and ratio >= (target or 0),
    )


def slower(
    work: str, ours: float, floor: float, target: float | None, agreement: str, agrees: bool
) -> Row:
    ratio = ours / floor
    return Row(
        work,
        ours,
        floor,
        f"{ratio:.1f}x the time",
        f"at most {target:g}x" if target else "–",
        agreement,
        agrees and ratio <= (target or ratio),
    )
