"""A clean cohort as arrays, and as the frame that clean.parquet holds."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from selcp.files.parquet import read_metadata, read_parquet
from selcp.names import find
from selcp.stats.arrays import Array, Floats, Ints, Keys, Mask
from selcp.stats.draws import row_keys

PARTS = ["train", "calibration", "test", "rest"]
TRAIN, CALIBRATION, TEST, REST = range(4)
OWN_COLUMNS = ("row", "label", "given_part")
_ANSWER_COLUMNS = (
    *("method", "score", "risk", "selected", "side", "set", "prediction", "lower", "upper"),
    *("confidence", "credibility", "references", "note", "call", "counted", "status", "warning"),
    *("covered", "label_p", "size"),
)


@dataclass(frozen=True)
class Layout:
    """What a cohort's columns are. `inputs` are all that the risk and the model may read.

    `decimals`, `units` and `delimiter` say how the table was written. Layouts that were stored
    without them have `decimals` None.
    """

    id: str | None
    features: list[str]
    inputs: list[str]
    levels: dict[str, list[str]]
    classes: list[str]
    events: list[int]
    decimals: dict[str, str | None] | None = None
    units: dict[str, str] = field(default_factory=dict)
    delimiter: str | None = None
    copies_are_one_patient: bool = False

    @property
    def id_column(self) -> str | None:
        """The id's name in outputs."""
        return f"{self.id}_id" if self.id in (*OWN_COLUMNS, *_ANSWER_COLUMNS) else self.id

    @property
    def event_name(self) -> str:
        return " or ".join(self.classes[event] for event in self.events)


@dataclass(frozen=True)
class Cohort:
    """Categories are held as codes into `layout.levels`, and missing values as NaN."""

    layout: Layout
    rows: Ints
    values: dict[str, Floats]
    outcomes: Array
    ids: Array | None = None
    given_parts: Ints | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def name(self, name: str) -> str:
        return find(name, self.values) or name

    def __getitem__(self, name: str) -> Floats:
        return self.values[self.name(name)]

    @cached_property
    def keys(self) -> Keys:
        """What a patient's seeded draws hang on: their id and inputs, never their outcome."""
        ids = [] if self.ids is None else [self.ids]
        return row_keys([*(self.values[name] for name in self.layout.inputs), *ids], len(self))

    @cached_property
    def patients(self) -> Ints:
        """Patients numbered from 0. With no id, each row or each set of copies is a patient."""
        if self.layout.copies_are_one_patient:
            inputs = [self.values[name] for name in self.layout.inputs]
            return np.asarray(
                pd.factorize(row_keys([*inputs, self.outcomes], len(self)), sort=True)[0]
            )
        if self.ids is None:
            return np.arange(len(self))
        numbers = pd.factorize(self.ids, sort=True)[0]
        return np.where(self.ids == "", len(self) + np.arange(len(self)), numbers)

    @cached_property
    def is_event(self) -> Mask:
        return np.isin(self.outcomes, self.layout.events)

    def take(self, chosen: Mask) -> "Cohort":
        return replace(
            self,
            rows=self.rows[chosen],
            values={name: column[chosen] for name, column in self.values.items()},
            outcomes=self.outcomes[chosen],
            ids=None if self.ids is None else self.ids[chosen],
            given_parts=None if self.given_parts is None else self.given_parts[chosen],
        )

    def labels(self, outcomes: Array) -> Array | pd.Categorical:
        classes = self.layout.classes
        return pd.Categorical.from_codes(outcomes, classes) if classes else outcomes

    def identity(self, chosen: Mask) -> dict[str, Array]:
        """The `row` and id columns of an output."""
        named = {} if self.ids is None else {str(self.layout.id_column): self.ids[chosen]}
        return {"row": self.rows[chosen]} | named

    def to_frame(self) -> pd.DataFrame:
        columns = self.identity(np.ones(len(self), dtype=bool)) | self.values
        for name, levels in self.layout.levels.items():
            codes = np.nan_to_num(self.values[name], nan=-1).astype(int)
            columns[name] = pd.Categorical.from_codes(codes, levels)
        columns["label"] = self.labels(self.outcomes)
        if self.given_parts is not None:
            columns["given_part"] = pd.Categorical.from_codes(self.given_parts, PARTS)
        return pd.DataFrame(columns, copy=False)

    @classmethod
    def read(cls, path: Path) -> "Cohort":
        frame, layout = read_parquet(path), Layout(**read_metadata(path)["layout"])

        def column(name: str, levels: list[str] | None) -> Array:
            return codes_of(frame[name], levels) if levels else frame[name].to_numpy(np.float64)

        values = {}
        for name in frame.columns.difference([*OWN_COLUMNS, layout.id_column], sort=False):
            read = column(name, layout.levels.get(name))
            values[name] = np.where(read < 0, np.nan, read) if name in layout.levels else read
        return cls(
            layout,
            frame["row"].to_numpy(),
            values,
            column("label", layout.classes),
            frame[layout.id_column].to_numpy(dtype=object) if layout.id else None,
            column("given_part", PARTS) if "given_part" in frame else None,
        )


def codes_of(names: pd.Series, levels: list[str]) -> Ints:
    positions, seen = pd.factorize(names)
    return np.asarray(np.append(pd.Index(levels).get_indexer(seen), -1)[positions])
