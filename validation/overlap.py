"""The refusal of a model's own patients: how often it is false, and how often it catches them."""

import sys
from collections.abc import Callable, Iterator

import numpy as np
from monitoring import Figure, report

from selcp.cohort.sketch import Fingerprints, Sketch
from selcp.numerics.arrays import Floats

Draw = Callable[[np.random.Generator, int], Floats]
# Each gives a row of inputs as one number, which is all that a hash sees of it.
INPUTS: dict[str, Draw] = {
    "measurements": lambda rng, n: rng.random(n),
    "age and four flags": lambda rng, n: (
        rng.normal(60, 12, n).round() * 16 + (rng.random((n, 4)) < 0.3) @ [1, 2, 4, 8]
    ),
    "nine grades": lambda rng, n: rng.geometric(0.7, (n, 9)).clip(1, 9) @ 5.0 ** np.arange(9),
    "eight flags": lambda rng, n: (rng.random((n, 8)) < 0.3) @ 2.0 ** np.arange(8),
    "sex and stage": lambda rng, n: rng.integers(8, size=n).astype(float),
}


def prints_of(inputs: Floats, ids: Floats | None) -> Fingerprints:
    return Fingerprints.of([inputs], np.arange(len(inputs)), ids)


def false_refusals(repeats: int) -> Iterator[Figure]:
    """Both files number their patients from 0, so that the ids recur too."""
    rng = np.random.default_rng(3)
    for name, draw in INPUTS.items():
        for known, new in [(100, 30), (100, 2000), (500, 500), (3000, 300)]:
            refused = []
            for repeat in range(repeats):
                ours, theirs = draw(rng, known), draw(rng, 2 * new)
                # Half of the sites see one end of the case mix, and half sort their files.
                theirs = rng.permutation(np.sort(theirs)[new:]) if repeat % 2 else theirs[:new]
                if repeat % 4 > 1:
                    ours, theirs = np.sort(ours), np.sort(theirs)
                sketch = Sketch.of(prints_of(ours, np.arange(known)))
                refused.append(sketch.recognises(prints_of(theirs, np.arange(new))))
            yield f"{name}, {known} known, {new} new: refused", np.mean(refused), 0, 0.0002


def power(repeats: int) -> Iterator[Figure]:
    """Of a study's patients, 48% train, 32% calibrate and 20% are tested."""
    rng = np.random.default_rng(4)
    for name, draw in INPUTS.items():
        for size in (150, 300, 1000):
            caught: dict[str, list[bool]] = {}
            for _ in range(repeats):
                inputs, ids = draw(rng, 2 * size), np.arange(2 * size)
                sketch = Sketch.of(prints_of(inputs[: size * 8 // 10], ids[: size * 8 // 10]))
                files = {
                    "80% of its file": np.sort(rng.permutation(size)[: size * 8 // 10]),
                    "its training patients": np.arange(size * 48 // 100),
                    "half its own, half new": np.arange(size * 3 // 10, size * 13 // 10),
                }
                for file, rows in files.items():
                    for naming, named in {"same ids": ids[rows], "no ids": None}.items():
                        found = sketch.recognises(prints_of(inputs[rows], named))
                        caught.setdefault(f"{file}, {naming}", []).append(found)
            for file, found_each in caught.items():
                can_tell = name == "measurements" or file.endswith("same ids")
                least = 0.95 if can_tell and size >= 300 and "half" not in file else 0
                yield f"{name}, study of {size}, {file}: refused", np.mean(found_each), least, 1


if __name__ == "__main__":
    sys.exit(report([false_refusals, power], int(sys.argv[1]) if len(sys.argv) > 1 else 1000))
