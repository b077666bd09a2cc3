"""The closed test once more, by a general optimiser and brute force, sharing no code with selcp."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from scipy.stats import chi2, norm


def closed_test(known, is_event, weights, new):
    """The step, and the new patients' chances with their lower and upper limits."""
    known, is_event, weights = (column[weights > 0] for column in (known, is_event, weights))
    weights = weights * weights.sum() / (weights**2).sum()
    least, most = min(known[known > 0]) / 2, 1 - min(1 - known[known < 1]) / 2
    z, new_z = (logit(np.clip(p, least, most)) for p in (known, new))
    first, second = np.percentile(z, [100 / 3, 200 / 3])

    def pieces(z):
        def from_first(x):
            return [
                np.minimum(x, first),
                np.median([x * 0 + first, x, x * 0 + second], axis=0),
                np.maximum(x, second),
            ]

        return np.subtract(from_first(z), from_first(0 * z)).T

    designs = {
        "none": lambda z: np.empty((len(z), 0)),
        "intercept": lambda z: np.ones((len(z), 1)),
        "slope": lambda z: np.column_stack([z * 0 + 1, z]),
        "bends": lambda z: np.column_stack([z * 0 + 1, pieces(z)]),
    }
    changes, deviances = {}, {}
    for name, design in designs.items():
        matrix = design(z)

        def deviance(change, matrix=matrix):
            line = z + matrix @ change
            value = 2 * weights @ (np.logaddexp(0, line) - is_event * line) + 0.1 * change @ change
            return value, 2 * (weights * (expit(line) - is_event)) @ matrix + 0.2 * change

        changes[name] = np.zeros(matrix.shape[1])
        if matrix.size:
            bounds = [(None, None)] + [(-1, None)] * (matrix.shape[1] - 1)
            options = {"ftol": 1e-15, "gtol": 1e-9}
            changes[name] = minimize(
                deviance, changes[name], jac=True, bounds=bounds, options=options
            ).x
        deviances[name] = deviance(changes[name])[0]
    ranks = {
        name: np.linalg.matrix_rank(design(z)) if name != "none" else 0
        for name, design in designs.items()
    }

    def is_beaten(name, by, level):
        freedom = ranks[by] - ranks[name]
        return freedom > 0 and chi2.sf(deviances[name] - deviances[by], freedom) < level

    step = next(
        name
        for name in designs
        if not is_beaten(name, "bends", 0.01)
        and not (name == "none" and is_beaten(name, "intercept", 0.05))
    )
    chance = new if step == "none" else expit(new_z + designs[step](new_z) @ changes[step])

    matrix = designs["bends"](z)
    fitted = expit(z + matrix @ changes["bends"])
    covariance = np.linalg.inv(
        matrix.T * (weights * fitted * (1 - fitted)) @ matrix + 0.1 * np.eye(4)
    )
    grid = np.unique(
        np.concatenate(
            [np.linspace(-40, 40, 8001), np.linspace(-5, 5, 50001), new_z, [first, second]]
        )
    )
    on_grid = designs["bends"](grid)
    line = grid + on_grid @ changes["bends"]
    margin = norm.ppf(0.975) * np.sqrt((on_grid @ covariance * on_grid).sum(axis=1))
    at = np.searchsorted(grid, new_z)
    low = expit(np.maximum.accumulate(line - margin)[at])
    high = expit(np.minimum.accumulate((line + margin)[::-1])[::-1][at])
    return step, chance, np.minimum(low, chance), np.maximum(high, chance)
