"""How far a new patient's value may lie from those of the training patients."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from selcp.cohort.scales import off_the_scale, step_of
from selcp.numerics.arrays import Floats, Mask


class Objection(NamedTuple):
    """To a value under `least` or over `most`, or to one that is not on a `scale`."""

    kind: Literal["doubt", "query"]
    text: str
    least: float = -np.inf
    most: float = np.inf
    scale: bool = False


@dataclass(frozen=True)
class KnownRange:
    """`usual` are the values of a score that has only a few."""

    name: str
    low: float
    high: float
    usual: list[float]

    @property
    def objections(self) -> list[Objection]:
        """A value gets the first that applies."""
        name, low, high = self.name, self.low, self.high
        width, span = high - low, f"the training range ({low:.6g} to {high:.6g}): check its unit"
        far = [low - width / 2]
        if low > high / 100 > 0:  # a change of unit can shrink a value and stay within the margin
            far.append(low / 2)
        if low >= 0:  # a code for a gap
            far.append(np.nextafter(-1, 0))
        near = max(low - width / 20, 0.95 * low if low > 0 else -np.inf)
        scale = ", ".join(f"{value:g}" for value in self.usual)
        off_scale = Objection(
            "query", f"{name} is off the study's scale ({scale}): check it", scale=True
        )
        return [
            Objection("doubt", f"{name} is far outside {span}", max(far), high + width / 2),
            *([off_scale] if self.usual else []),
            Objection("query", f"{name} is below {span}", least=near),
            Objection("query", f"{name} is above {span}", most=high + width / 20),
        ]

    @property
    def on_the_scale(self) -> list[float]:
        """The values that a score can take. Of very fine steps, only the usual ones."""
        step, first = step_of(self.usual), self.usual[0]
        last = (self.high - first) / step if self.high - self.low < 1000 * step else -np.inf
        steps = np.arange(-1000, 1001)
        values = np.union1d(first + step * steps[steps <= last + 1], self.usual)
        return list(values[~off_the_scale(values, self.usual, self.low, self.high)].tolist())

    def objected(self, values: Floats) -> list[tuple[Objection, Mask]]:
        found, is_open = [], np.ones(len(values), dtype=bool)
        for objection in self.objections:
            rows = (values < objection.least) | (values > objection.most)
            if objection.scale:
                rows = off_the_scale(values, self.usual, self.low, self.high)
            found.append((objection, rows & is_open))
            is_open &= ~rows
        return found
