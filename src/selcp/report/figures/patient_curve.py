"""One patient's risk over time, as the coordinates of a small drawing.

The form's own template draws it: Matplotlib would take ten times as long as the answer.
"""

from typing import NamedTuple

from selcp.numerics.arrays import Floats
from selcp.numerics.ticks import round_values
from selcp.report.formats import level

_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 340, 10, 150
_TOPS = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0)


class PatientCurve(NamedTuple):
    """`bound` is the place of the bound on the time."""

    points: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    bound: float | None
    left: int = _LEFT
    right: int = _RIGHT
    top: int = _TOP
    bottom: int = _BOTTOM


def patient_curve(times: Floats, risks: Floats, bound: float) -> PatientCurve:
    top, horizon = next((top for top in _TOPS if top >= risks[-1]), 1.0), float(times[-1])

    def x(time: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * time / horizon, 1)

    def y(risk: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * risk / top, 1)

    ticks = [*round_values(0, 0.87 * horizon, 5).tolist(), horizon]
    return PatientCurve(
        " ".join(
            f"{x(time)},{y(risk)}"
            for time, risk in zip(times.tolist(), risks.tolist(), strict=True)
        ),
        [(x(time), f"{time:g}") for time in ticks],
        [(y(risk), level(risk)) for risk in (0, top / 2, top)],
        x(bound) if bound > 0 else None,
    )
