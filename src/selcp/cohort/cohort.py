"""A clean cohort as arrays, and as the frame that clean.parquet holds."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from selcp.cohort.subgroups import band_names
from selcp.files.parquet import codes_of, read_metadata, read_parquet
from selcp.names import find
from selcp.numerics.arrays import Array, Floats, Ints, Keys, Mask
from selcp.numerics.draws import row_keys
from selcp.outcomes.base import AnyOutcome, Outcome, outcome_from

PARTS = ["train", "calibration", "test", "rest", "folds"]
TRAIN, CALIBRATION, TEST, REST, FOLDS = range(5)
# A feature may well be called `line`, as of therapy, so clean.parquet has another name for ours.
OWN_COLUMNS = ("row", "file_line", "label", "given_part", "data_site")
_ANSWER_COLUMNS = (
    "line",
    *("method", "score", "risk", "selected", "side", "set", "prediction", "lower", "upper"),
    *(
        "confidence",
        "credibility",
        "references",
        "note",
        "call",
        "answer",
        "counted",
        "status",
        "warning",
        "unknown",
    ),
    *("covered", "cleared", "label_p", "size", "probability", "weight", "model_id", "batch_shift"),
)


@dataclass(frozen=True)
class Layout:
    """What a cohort's columns are. `inputs` are all that the risk and the model may read.

    `decimals`, `units`, `delimiter` and `encoding` say how the table was written, if the layout
    `knows_spelling`. `site` names the column of sites, and `by_site` makes a site, and not a
    patient, the unit that is drawn, weighed and averaged.

    `codes` are those behind the levels that a file labelled. `cuts` part each measurement into
    subgroups, and `bounded` counts its values that were bounds.
    """

    id: str | None
    features: list[str]
    inputs: list[str]
    levels: dict[str, list[str]]
    outcome: AnyOutcome
    decimals: dict[str, str | None] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    delimiter: str | None = None
    copies_are_one_patient: bool = False
    indicates_missing: bool = False
    imputes_jointly: bool = False
    encoding: str | None = None
    knows_spelling: bool = True
    site: str | None = None
    by_site: bool = False
    codes: dict[str, dict[str, str]] = field(default_factory=dict)
    cuts: dict[str, list[float]] = field(default_factory=dict)
    bounded: dict[str, int] = field(default_factory=dict)

    @property
    def id_column(self) -> str | None:
        """The id's name in outputs."""
        return (
            f"{self.id}_id"
            if self.id in (*OWN_COLUMNS, *self.outcome.own_columns, *_ANSWER_COLUMNS)
            else self.id
        )

    def settings(self) -> dict[str, Any]:
        return asdict(self) | {"outcome": self.outcome.settings()}

    @classmethod
    def read(cls, clean: Path) -> Self:
        settings = read_metadata(clean)["layout"]
        return cls(**settings | {"outcome": outcome_from(settings["outcome"])})


@dataclass(frozen=True)
class Cohort:
    """Categories are held as codes into `layout.levels`, and missing values as NaN.

    `rows` count the table's patients from 1, and `lines` are where the user's file shows them.
    `sites` are positions in `site_names`.
    """

    layout: Layout
    rows: Ints
    values: dict[str, Floats]
    outcomes: Array
    ids: Array | None = None
    given_parts: Ints | None = None
    lines: Ints | None = None
    sites: Ints | None = None
    site_names: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.rows)

    def name(self, name: str) -> str:
        return name if name in self.values else find(name, self.values) or name

    def __getitem__(self, name: str) -> Floats:
        return self.values[self.name(name)]

    def levels(self, name: str) -> list[str] | None:
        return self.layout.levels.get(self.name(name))

    @cached_property
    def keys(self) -> Keys:
        """What a patient's seeded draws hang on: their id and inputs, never their outcome."""
        ids = [] if self.ids is None else [self.ids]
        return row_keys([*(self.values[name] for name in self.layout.inputs), *ids], len(self))

    @cached_property
    def patients(self) -> Ints:
        """Patients numbered from 0. With no id, each row or each set of copies is a patient."""
        if self.layout.copies_are_one_patient:
            inputs: list[Array] = [self.values[name] for name in self.layout.inputs]
            inputs += [] if self.sites is None else [self.sites]
            inputs += [*self.outcome.details(self.outcomes).values(), self.labels]
            return np.asarray(pd.factorize(row_keys(inputs, len(self)), sort=True)[0])
        if self.ids is None:
            return np.arange(len(self))
        numbers = pd.factorize(self.ids, sort=True)[0]
        return np.where(self.ids == "", len(self) + np.arange(len(self)), numbers)

    @cached_property
    def whole_sites(self) -> Ints | None:
        """Each row's site, numbered from 0 without gaps, if sites are the unit."""
        if self.sites is None or not self.layout.by_site:
            return None
        return np.unique(self.sites, return_inverse=True)[1]

    @property
    def clusters(self) -> Ints:
        """What a split keeps in one part, numbered from 0: a patient's rows, or a site's."""
        return self.patients if self.whole_sites is None else self.whole_sites

    @cached_property
    def gapped(self) -> set[str]:
        """The columns that may have a missing value."""
        return {
            name for name, column in self.values.items() if len(column) and np.isnan(column).any()
        }

    @cached_property
    def has_repeats(self) -> bool:
        """Whether a patient can have several rows. It is quicker to ask than `patients`."""
        return self.layout.copies_are_one_patient or (
            self.ids is not None and pd.Index(self.ids, dtype=object, copy=False).has_duplicates
        )

    @cached_property
    def is_event(self) -> Mask:
        return self.outcome.is_event(self.outcomes)

    @property
    def prevalence(self) -> float:
        """The share with the event, allowing for any censoring."""
        weights = self.outcome.event_weights(self.outcomes)
        return np.nan if weights is None else float(np.mean(weights))

    @property
    def outcome(self) -> Outcome:
        return self.layout.outcome

    @cached_property
    def labels(self) -> Array:
        return self.outcome.labels(self.outcomes)

    @property
    def known_outcomes(self) -> Array | None:
        """None for new patients, whose outcomes are NaN."""
        unknown = self.outcomes.dtype.kind == "f" and (
            not len(self) or np.isnan(self.outcomes).any()
        )
        return None if unknown else self.outcomes

    def grouped(self, name: str) -> tuple[Floats, list[str] | None]:
        """A column's values and levels as a subgroup."""
        values, cuts = self[name], self.layout.cuts.get(self.name(name))
        if not cuts:
            return values, self.levels(name)
        return np.where(np.isnan(values), np.nan, np.digitize(values, cuts)), band_names(cuts)

    def strata(self, columns: list[str]) -> Ints:
        """A key for each combination of those columns' values."""
        return row_keys([self.grouped(name)[0] for name in columns], len(self)).view(np.int64)

    def take(self, chosen: Mask) -> Self:
        return self if chosen.all() else self.at(np.flatnonzero(chosen))

    def at(self, positions: Ints | slice) -> Self:
        taken = replace(
            self,
            rows=self.rows[positions],
            values={name: column[positions] for name, column in self.values.items()},
            outcomes=self.outcomes[positions],
            ids=None if self.ids is None else self.ids[positions],
            given_parts=None if self.given_parts is None else self.given_parts[positions],
            lines=None if self.lines is None else self.lines[positions],
            sites=None if self.sites is None else self.sites[positions],
        )
        vars(taken)["gapped"] = self.gapped
        if "keys" in vars(self):  # they are slow to make, and each replicate takes rows again
            vars(taken)["keys"] = self.keys[positions]
        return taken

    def identity(self, line: str = "line") -> dict[str, Array]:
        """The `row`, `line` and id columns of an output."""
        columns = {"row": self.rows, line: self.lines, str(self.layout.id_column): self.ids}
        return {name: column for name, column in columns.items() if column is not None}

    def to_frame(self) -> pd.DataFrame:
        columns = self.identity(line="file_line") | self.values
        for name, levels in self.layout.levels.items():
            codes = np.nan_to_num(self.values[name], nan=-1).astype(int)
            columns[name] = pd.Categorical.from_codes(codes, levels)
        columns |= self.outcome.to_columns(self.outcomes)
        if self.given_parts is not None:
            columns["given_part"] = pd.Categorical.from_codes(self.given_parts, PARTS)
        if self.sites is not None:
            columns["data_site"] = pd.Categorical.from_codes(self.sites, self.site_names)
        return pd.DataFrame(columns, copy=False)

    @classmethod
    def read(cls, path: Path) -> "Cohort":
        frame, layout = read_parquet(path), Layout.read(path)
        values = {}
        for name in frame.columns.difference(
            [*OWN_COLUMNS, *layout.outcome.own_columns, layout.id_column], sort=False
        ):
            if levels := layout.levels.get(name):
                codes = codes_of(frame[name], levels)
                values[name] = np.where(codes < 0, np.nan, codes)
            else:
                values[name] = frame[name].to_numpy(np.float64)
        names = frame["data_site"].drop_duplicates().sort_values().tolist() if layout.site else []
        return cls(
            layout,
            frame["row"].to_numpy(),
            values,
            layout.outcome.from_columns(frame),
            frame[layout.id_column].to_numpy(dtype=object) if layout.id else None,
            codes_of(frame["given_part"], PARTS) if "given_part" in frame else None,
            frame["file_line"].to_numpy() if "file_line" in frame else None,
            codes_of(frame["data_site"], names) if names else None,
            names,
        )
