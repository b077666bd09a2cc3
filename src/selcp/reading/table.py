"""A table as text cells, and its columns as numbers, categories, ids or dates."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selcp.errors import InputError, SettingNeeded
from selcp.names import find, fold, listing, look_up, suggestion, tidy
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.reading import marks
from selcp.reading.bounds import at_their_limits
from selcp.reading.dates import SPELT, Moments, read_moments
from selcp.reading.encoding import first_foreign
from selcp.reading.numerals import LARGEST_NUMBER, Numerals, with_ascii_digits
from selcp.reading.options import Reading
from selcp.reading.units import split_units, usual_unit

NO_DELIMITER = "\x1f"
"""The delimiter of a text file with one column."""


class UnreadableColumn(SettingNeeded):
    """A column that can't become text. The rest of the table is sound."""


class AmbiguousNumber(SettingNeeded):
    """The cell at `position` is such as 1,234, and nothing says which mark is for decimals."""

    column, position = "", 0


class LazyColumns(Mapping[str, pd.Series]):
    """Each is made when it is first used, so that an unused one costs nothing and can't fail."""

    def __init__(self, names: Collection[str], text_of: Callable[[str], pd.Series]) -> None:
        self._names, self._text_of = dict.fromkeys(names), cache(text_of)

    def __getitem__(self, name: str) -> pd.Series:
        return self._text_of(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class Conventions:
    """How a study's table was written, so that no new patient's reading hangs on their batch.

    `decimal` is the declared mark. `decimals` has the one found for each numeric column. Unless
    they `are_known`, the new file alone decides, and only bare pluses make `-` a result.
    """

    decimal: str | None
    decimals: dict[str, str | None]
    units: dict[str, str]
    delimiter: str | None
    are_known: bool


@dataclass(frozen=True)
class Measured:
    """A column as numbers: NaN where missing or `stray`, and how they were written.

    The `bounded` cells were such as `> 89`.
    """

    values: Floats
    stray: Mask
    bounded: Mask
    decimal: str | None = None
    unit: str | None = None


@dataclass
class Table:
    """`faults` says, by position, why a row is not a patient; `lines` are as the file shows them.

    `gaps` are the lines of the rows of empty cells that were skipped. `typed_numbers` are the
    columns that were numbers before they became text, and `typed_values` gives those that need not
    become text. `conventions` are set for new patients.

    A file of SPSS, Stata or SAS may have `titles` for its columns, and `code_labels` for their
    values. Those that cover a column are also its `value_labels`, and make it categorical.
    """

    cells: Mapping[str, pd.Series]
    lines: Ints
    options: Reading
    faults: dict[int, str] = field(default_factory=dict)
    gaps: list[int] = field(default_factory=list)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    code_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)
    wanted: Sequence[str] = ()
    typed_numbers: Collection[str] = ()
    typed_values: Callable[[str], Floats | None] = lambda name: None
    delimiter: str | None = None
    encoding: str | None = None
    doubts_encoding: bool = False
    conventions: Conventions | None = None
    _known_marks: dict[tuple[str, ...], set[str]] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def usable(self) -> Mask:
        usable = np.ones(len(self), dtype=bool)
        usable[list(self.faults)] = False
        return usable

    def rewritten(self, text_of: Callable[[str], pd.Series]) -> "Table":
        return replace(self, cells=LazyColumns(self.cells, text_of), typed_values=lambda _: None)

    def respelt(self, spellings: Mapping[str, Callable[[list[str]], dict[str, str]]]) -> "Table":
        """Each of `spellings` is given its column's different cells, and says what some mean."""

        def text_of(name: str) -> pd.Series:
            if not (key := find(name, spellings)):
                return self.cells[name]
            found = self.cells[name].unique().tolist()
            meant = spellings[key](found)
            changes = {
                text: meant[fold(text)] for text in found if meant.get(fold(text), text) != text
            }
            return self.cells[name].replace(changes) if changes else self.cells[name]

        return replace(self, cells=LazyColumns(self.cells, text_of))

    def without(self, rows: Mask, reason: str) -> "Table":
        """Those rows keep their place, but are emptied: what they hold must decide nothing."""
        if not (rows := rows & self.usable).any():
            return self
        faults = self.faults | dict.fromkeys(np.flatnonzero(rows).tolist(), reason)
        return replace(self.rewritten(lambda name: self.cells[name].mask(rows, "")), faults=faults)

    def column(self, name: str) -> str:
        """The header that `name` means."""
        if found := find(name, self.cells):
            return found
        if twins := [other for other in self.cells if fold(other).split(" (#")[0] == fold(name)]:
            raise InputError(
                f"the table has several columns {name!r}; name one of {listing(twins)}"
            )
        raise InputError(
            f"the table has no column {name!r}; {suggestion(name, self.cells)}{self.encoding_hint}"
        )

    @property
    def encoding_hint(self) -> str:
        """Ends a message about a name that was not found."""
        if self.encoding in (None, "utf-8"):
            return ""
        return f" (the file was read as {self.encoding}; if that is wrong, set data.encoding)"

    def where(self, position: int, name: str) -> str:
        line = f" (line {self.lines[position]})" if self.lines[position] != position + 1 else ""
        text = self.cells[self.column(name)].iloc[position].replace(marks.UNDECODED, "\ufffd")
        return f"row {position + 1}{line}, column {name!r} holds {text[:60]!r}"

    def _texts(self, name: str) -> pd.Series:
        texts = self.cells[self.column(name)]
        if pc.all(pc.string_is_ascii(pa.array(texts.array)), min_count=0).as_py():
            return texts
        if (undecoded := texts.str.contains(marks.UNDECODED, regex=False)).any():
            raise UnreadableColumn(
                f"{self.where(int(undecoded.argmax()), name)}, which is not text in "
                f"{self.encoding}; set data.encoding"
            )
        return texts

    def _refuse_guesswork(self, name: str, texts: Iterable[str]) -> None:
        if self.doubts_encoding and (text := first_foreign(texts)):
            raise UnreadableColumn(
                f"column {name!r} seems to hold {text[:60]!r}, but the file does not show which "
                "alphabet it is in",
                "set data.encoding (--encoding on the command line), such as gbk for Chinese, "
                "cp949 for Korean or cp1251 for Cyrillic",
                "encoding",
            )

    def declared_missing(self, name: str) -> list[str]:
        return look_up(name, self.options.missing_values, [])

    def _is_missing(self, texts: pd.Series, name: str) -> Mask:
        declared = [mark.lower() for mark in self.declared_missing(name)]
        missing = pa.array(marks.MISSING_MARKS + declared, pa.large_string())
        return np.array(pc.is_in(pc.utf8_lower(pa.array(texts)), missing), dtype=bool)

    def is_missing(self, name: str) -> Mask:
        return self._is_missing(self.cells[self.column(name)], name)

    def spells_dates(self, name: str) -> bool:
        texts = self.cells[self.column(name)]
        return bool(texts[texts.str.contains("[1-9]")].iloc[:1000].str.match(SPELT).mean() > 0.5)

    def ids(self, name: str) -> Array:
        """Text as it stands, with "" where it is missing."""
        texts = self._texts(name)
        ids = texts.to_numpy(dtype=object, copy=True)
        self._refuse_guesswork(name, ids)
        ids[self._is_missing(texts, name)] = ""
        return np.asarray(ids)

    def categories(
        self, name: str, labelled: bool = True, known: Sequence[str] = ()
    ) -> tuple[Ints, list[str]]:
        """Codes (-1 if missing) and levels. A level is shown in its most common spelling.

        `known` are a study's levels, which then decide what is missing in place of the column.
        """
        positions, distinct = pd.factorize(self._texts(name).array)
        spellings = distinct.tolist()
        labels = self.value_labels.get(self.column(name), {}) if labelled else {}
        declared = {fold(mark) for mark in self.declared_missing(name)}
        missing = {fold(mark) for mark in marks.MISSING_MARKS} | declared
        present = [text for text in spellings if fold(text) not in missing]
        results = self._marks_that_are_results(present, known) - declared
        by_case = bool(known) or marks.are_genotypes(present)

        def key(text: str) -> str:
            return "".join(sorted(text)) if by_case and marks.is_allele_pair(text) else fold(text)

        def is_missing(text: str) -> bool:
            is_result = fold(text) in results and text == text.upper()
            return fold(text) in missing and not is_result

        texts = ["" if is_missing(text) else tidy(labels.get(text, text)) for text in spellings]
        self._refuse_guesswork(name, texts)
        shown: dict[str, str] = {}
        for _, text in sorted(zip(-np.bincount(positions), texts, strict=True)):
            if not is_missing(text):
                shown.setdefault(
                    key(text), key(text) if marks.is_allele_pair(text) and by_case else text
                )
        keys = sorted(shown, key=lambda key: (len(key) if key.isdigit() else 99, fold(key), key))
        code_of = {key: code for code, key in enumerate(keys)}
        codes = [-1 if is_missing(text) else code_of[key(text)] for text in texts]
        return np.array(codes, dtype=np.int64)[positions], [shown[key] for key in keys]

    def _marks_that_are_results(self, present: list[str], known: Sequence[str]) -> set[str]:
        folded = {fold(text) for text in known or present}
        if self.conventions and not self.conventions.are_known:
            folded = {text for text in folded if text.strip("123") in ("+", "++", "+++")}
        is_code = "NA" in known if known else marks.are_two_letter_codes(present)
        found = {"-": "-" in known or marks.has_positive(folded), "na": is_code}
        return {mark for mark, is_result in found.items() if is_result}

    def numbers(self, name: str) -> tuple[Floats, Mask]:
        """Values (NaN if missing or stray), and which cells hold something that is no number."""
        measured = self.measure(name)
        return measured.values, measured.stray

    def measure(self, name: str) -> Measured:
        bounded, declared = np.zeros(len(self), dtype=bool), self.declared_missing(name)
        unit = self.conventions.units.get(name) if self.conventions else None
        if not declared and (typed := self.typed_values(self.column(name))) is not None:
            stray = np.abs(typed) > LARGEST_NUMBER
            return Measured(np.where(stray, np.nan, typed + 0.0), stray, bounded, None, unit)
        texts = with_ascii_digits(self._texts(name))
        if not self.conventions and (texts == "-").any() and marks.are_grades(texts.unique()):
            return Measured(np.full(len(texts), np.nan), ~self._is_missing(texts, name), bounded)
        numerals = Numerals(texts)
        is_missing = np.zeros(len(self), dtype=bool)
        if not numerals.is_number.all():
            is_missing = self._is_missing(texts, name)
        if not (numerals.is_number | is_missing).all():
            limits, bounded = at_their_limits(texts, bool(self.conventions))
            bounded &= ~is_missing
            if bounded.any():
                numerals = Numerals(texts := limits.where(bounded, texts))
        if not self.conventions and (others := ~(numerals.is_number | is_missing)).any():
            unit = usual_unit(texts[others], int(numerals.is_number.sum()))
        if unit and not (self.conventions and (numerals.is_number | is_missing).all()):
            bare, units = split_units(texts)
            # In the study, a bare 0.55 among percentages may be in another unit.
            numerals = Numerals(
                bare.where(units == unit, texts if self.conventions else texts.where(bounded, ""))
            )
        decimal = self._decimal_mark(name, numerals)
        values = numerals.values(decimal)
        stray = np.isnan(values) & ~is_missing
        if declared:
            codes = pd.to_numeric(pd.Series(declared, dtype=str), errors="coerce")
            values[np.isin(values, codes) | is_missing] = np.nan
        return Measured(values, stray, bounded & ~np.isnan(values), decimal, unit)

    def _decimal_mark(self, name: str, numerals: Numerals) -> str | None:
        """Whether 1,234 is about one or about a thousand: the column decides, or else the file."""
        if self.options.decimal or self.column(name) in self.typed_numbers:
            return self.options.decimal
        if self.conventions and not numerals.unclear.any():
            return None
        found = numerals.marks or self._marks_of(self.wanted) or self._marks_of(self.cells)
        shown = next(iter(found)) if len(found) == 1 else None
        if not numerals.unclear.any():
            return shown if self.delimiter or shown == "," else None  # a sheet's points are ours
        has_commas = numerals.texts[numerals.unclear].str.contains(",", regex=False).any()
        alone = self._mark_of_lone_cell(name, has_commas)
        is_recorded = self.conventions and self.conventions.are_known
        if (shown or alone) and not (is_recorded and {shown, alone} == {".", ","}):
            return shown or alone
        position = int(numerals.unclear.argmax())
        error = AmbiguousNumber(
            f"{self.where(position, name)}, where the mark could be for decimals or thousands",
            'set data.decimal (--decimal on the command line) to "." or ","',
            "decimal",
        )
        error.column, error.position = name, position
        raise error

    def _mark_of_lone_cell(self, name: str, has_commas: bool) -> str | None:
        if conventions := self.conventions:
            studied = conventions.decimals.get(name)
            if conventions.decimal and (has_commas or self.delimiter):
                return conventions.decimal
            if studied and self.delimiter in (conventions.delimiter, NO_DELIMITER, None):
                return studied
            if studied == ",":
                return None  # another program wrote this file, perhaps with other marks
        return None if has_commas or self.delimiter == ";" else "."

    def _marks_of(self, names: Collection[str]) -> set[str]:
        """The marks in a text file or a sheet. Most of a sheet's points are of our own making."""
        if not self.wanted:
            return set()
        key = tuple(names)
        if key not in self._known_marks:
            tops = [
                self.cells[own].iloc[:1000] for name in names if (own := find(name, self.cells))
            ]
            self._known_marks[key] = Numerals(pd.concat(tops)).marks if tops else set()
        return self._known_marks[key] - (set() if self.delimiter else {"."})

    def dates(self, name: str, date_format: str | None) -> Array:
        """Days, with NaT where missing."""
        return self.moments(name, date_format, self.usable).days

    def moments(self, name: str, date_format: str | None, usable: Mask) -> Moments:
        """Only the `usable` rows are read: a footer may say anything."""
        codes, texts = self.categories(name)
        seen, codes = np.unique(np.append(np.where(usable, codes, -1), -1), return_inverse=True)
        texts, codes = [texts[code] for code in seen[1:]], codes[:-1] - 1
        days, seconds = read_moments(
            texts, date_format, lambda code: self.where(int(np.argmax(codes == code)), name)
        )
        # A declared 2999-01-01 holds however the file spells that day.
        declared = pd.Series(self.declared_missing(name), dtype=str)
        declared = pd.to_datetime(declared, format="%Y-%m-%d", errors="coerce")
        missing = np.datetime64("NaT", "D")
        days = np.where(np.isin(days, declared.to_numpy("datetime64[D]")), missing, days)
        seconds = np.where(np.isnat(days), 0.0, seconds)
        return Moments(np.append(days, missing)[codes], np.append(seconds, 0.0)[codes])
