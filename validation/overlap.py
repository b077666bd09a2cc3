"""The refusal of a model's own patients: how often it is false, and how often it catches them.

Each model is fitted, saved and given its file as a user's is.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import pandas as pd
from monitoring import Figure, report

import selcp
from selcp.api.fitting import FittedModel
from selcp.cohort.sketch import Fingerprints, Signature
from selcp.monitoring.labelled import read_labelled
from selcp.monitoring.overlap import STUDY, refuse_overlap

Draw = Callable[[np.random.Generator, int], np.ndarray]
INPUTS: dict[str, Draw] = {
    "three measurements": lambda rng, n: rng.normal(50, 10, (n, 3)).round(2),
    "age and four flags": lambda rng, n: np.column_stack(
        [rng.normal(60, 12, n).round(), rng.random((n, 4)) < 0.3]
    ),
    "nine grades": lambda rng, n: rng.geometric(0.7, (n, 9)).clip(1, 9),
    "one score": lambda rng, n: rng.integers(8, size=(n, 1)),
}
FILES_FOR_A_MODEL = 20


def cohort(
    draw: Draw, rng: np.random.Generator, count: int, is_sorted: bool = False
) -> pd.DataFrame:
    """Its patients are numbered from 1, so that the ids of two files recur."""
    frame = pd.DataFrame(draw(rng, count).astype(float)).add_prefix("x")
    frame = frame.sort_values(list(frame), ignore_index=True) if is_sorted else frame
    is_ill = rng.random(count) < 0.2 + 0.5 * frame["x0"].rank(pct=True)
    return frame.assign(id=np.arange(1, count + 1), y=np.where(is_ill, "ill", "well"))


def fitted(frame: pd.DataFrame) -> FittedModel:
    return selcp.fit(frame, {"data": {"id": "id", "outcome": "y", "event": "ill"}})


def is_refused(model: FittedModel, frame: pd.DataFrame) -> bool:
    """The first thing that `check` and `recalibrate` do."""
    labelled = read_labelled(model.model, model.about, frame, None, {})
    try:
        refuse_overlap(model.opened, labelled, [STUDY])
    except selcp.InputError:
        return True
    return False


def false_refusals(repeats: int) -> Iterator[Figure]:
    rng = np.random.default_rng(3)
    for (name, draw), is_sorted in product(INPUTS.items(), (False, True)):
        refused = []
        for _ in range(repeats // FILES_FOR_A_MODEL):
            known = int(rng.choice([150, 600, 3000]))
            model = fitted(cohort(draw, rng, known, is_sorted))
            sizes = rng.choice([30, 300, known, 2000], FILES_FOR_A_MODEL)
            refused += [is_refused(model, cohort(draw, rng, size, is_sorted)) for size in sizes]
        yield f"{name}{', sorted' if is_sorted else ''}: refused", np.mean(refused), 0, 0.0002


def power(repeats: int) -> Iterator[Figure]:
    rng = np.random.default_rng(4)
    for (name, draw), size in product(INPUTS.items(), (300, 1000)):
        caught: dict[str, list[bool]] = defaultdict(list)
        for _ in range(repeats // FILES_FOR_A_MODEL):
            model = fitted(own := cohort(draw, rng, size))
            own = own[~model.in_test]
            new = cohort(draw, rng, len(own)).eval("id = id + 10_000")
            files = {
                "as it was": own,
                "one column rounded": own.assign(x0=(own["x0"] / 5).round() * 5),
                "half its own, half new": pd.concat([own, new]),
            }
            for file, frame in files.items():
                caught[f"{file}, same ids"].append(is_refused(model, frame))
                caught[f"{file}, other ids"].append(is_refused(model, frame.eval("id = -id")))
        for file, found in caught.items():
            can_tell = "measurements" in name or (file.endswith("same ids") and "score" not in name)
            least = 0.9 if can_tell and size == 1000 else 0
            yield f"{name}, study of {size}, {file}: refused", np.mean(found), least, 1


def shared_by_checks(repeats: int) -> Iterator[Figure]:
    """What `selcp pool` makes of two checks of 500. Those that share nobody share ids."""
    rng = np.random.default_rng(5)
    for (name, draw), shared in product(INPUTS.items(), (0, 250, 400)):
        found = []
        for _ in range(repeats // 10):
            rows, ids = draw(rng, 1000).astype(float), np.arange(1000) % (1000 if shared else 500)
            one, other = (
                Signature.of(Fingerprints.of(list(rows[own].T), np.arange(500), ids[own]))
                for own in (slice(500), slice(500 - shared, 1000 - shared))
            )
            found.append(one.overlaps(other))
        least = 0.9 if shared == 400 else 0
        yield f"{name}, {shared} shared: refused", np.mean(found), least, 1 if shared else 0.0002


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    sys.exit(report([false_refusals, power, shared_by_checks], count))
