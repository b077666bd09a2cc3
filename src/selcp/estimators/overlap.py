"""What an estimator keeps of its training rows, to refuse them as calibration patients."""

from dataclasses import dataclass
from typing import Any, Self
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import indexable

from selcp.cohort.sketch import Fingerprints, Sketch
from selcp.errors import InputError
from selcp.estimators.rows import as_text, columns_of


@dataclass(frozen=True)
class TrainingRows:
    """The `checksum` knows the very same table, where it is too small or coarse for the sketch."""

    sketch: Sketch
    checksum: int

    @classmethod
    def of(cls, X: Any, y: ArrayLike, ids: ArrayLike | None) -> Self:
        rows, checksum = _hashed(X, y, ids)
        return cls(Sketch.of(rows), checksum)

    def refuse(self, X: Any, y: ArrayLike, ids: ArrayLike | None) -> None:
        rows, checksum = _hashed(X, y, ids)
        if checksum == self.checksum or self.sketch.recognises(rows):
            raise InputError(
                "these rows hold patients whom fit has seen, so new patients would be covered "
                "less often than promised; conformalize on others, as from train_test_split"
            )


def _hashed(X: Any, y: ArrayLike, ids: ArrayLike | None) -> tuple[Fingerprints, int]:
    columns, names = columns_of(*indexable(X)), None if ids is None else as_text(ids)
    patients = np.arange(len(columns[0])) if names is None else pd.factorize(names)[0]
    rows = Fingerprints.of(columns, patients, names)
    outcomes = pd.util.hash_pandas_object(pd.DataFrame(np.asarray(y)), index=False)
    return rows, crc32(rows.inputs.tobytes() + outcomes.to_numpy().tobytes())
