"""Newton's method with step halving, for the likelihoods that selcp fits."""

from collections.abc import Callable

import numpy as np

from selcp.numerics.arrays import Floats

MOST_STEPS = 100
MOST_HALVINGS = 40


def minimise(
    start: Floats,
    loss: Callable[[Floats], float],
    step_at: Callable[[Floats], tuple[Floats, Floats]],
    absolute: float = 0.0,
    relative: float = 0.0,
) -> Floats:
    """`step_at` gives the gradient and the step against it. It stops once the step promises less
    than the tolerances.
    """
    weights, current = start, loss(start)
    for _ in range(MOST_STEPS):
        gradient, step = step_at(weights)
        if np.vdot(step, gradient) < absolute + relative * current:
            return np.asarray(weights - step) if np.isfinite(loss(weights - step)) else weights
        for _ in range(MOST_HALVINGS):
            if (reached := loss(weights - step)) < current:
                break
            step /= 2
        else:
            break
        weights, current = weights - step, reached
    return weights
