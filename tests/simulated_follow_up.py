"""Simulated follow-up in which every patient's true event time is known."""

from typing import NamedTuple

import numpy as np

HORIZON = 5.0


class Followed(NamedTuple):
    x: np.ndarray
    time: np.ndarray
    status: np.ndarray
    # Infinite where a competing event comes first.
    event_time: np.ndarray

    @property
    def columns(self):
        return {"a": self.x[:, 0], "b": self.x[:, 1]}


CENSORING = {
    "none": lambda rng, x: np.full(len(x), np.inf),
    "light": lambda rng, x: rng.exponential(30, len(x)),
    "heavy": lambda rng, x: rng.exponential(4, len(x)),
    "by risk": lambda rng, x: rng.exponential(8 * np.exp(-0.5 * x[:, 0])),
    "squared": lambda rng, x: rng.exponential(14 * np.exp(-0.25 * x[:, 0] ** 2)),
    # Neither a line nor a square, so the censoring model is wrong.
    "bent": lambda rng, x: rng.exponential(14 * np.exp(-0.5 * np.minimum(x[:, 0] ** 2, 3))),
    "tied": lambda rng, x: np.ceil(rng.exponential(7 * np.exp(-0.5 * x[:, 0]))),
    "administrative": lambda rng, x: np.where(rng.random(len(x)) < 0.5, 2.02, 9.0),
}


def followed(rng, count, censoring="by risk", competing=False):
    x = rng.normal(size=(count, 2))
    event = rng.exponential(10 * np.exp(-x @ [0.8, -0.4]))
    other = rng.exponential(12 * np.exp(-0.5 * x[:, 1])) if competing else np.full(count, np.inf)
    if censoring == "tied":
        event, other = np.ceil(event), np.ceil(other)
    ends = np.array([event, other, CENSORING[censoring](rng, x)])
    status = np.array([1, 2, 0])[ends.argmin(axis=0)]
    return Followed(x, ends.min(axis=0), status, np.where(event <= other, event, np.inf))
