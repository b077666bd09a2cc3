"""A table as text cells, and its columns as numbers, categories, ids or dates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from selcp.errors import InputError
from selcp.files.options import Reading
from selcp.names import find, fold, listing, suggestion, tidy
from selcp.stats.arrays import Array, Floats, Ints, Mask

MISSING_MARKS = [
    "",
    "?",
    ".",
    "-",
    "--",
    "—",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "<na>",
    "nan",
    "null",
    "#null!",
]
_PLUSES = ("+", "++", "+++", "＋")
LARGEST_NUMBER = 1e100  # its square must not overflow


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{thousands} '][0-9]{{3}})+)"
    return rf"[+-]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?"


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")
EITHER_WAY = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_AS_ASCII = str.maketrans("０１２３４５６７８９．，－＋−\u00a0\u202f\u2009’", "0123456789.,-+-   '")
_DATE_FORMATS = [
    *(order.replace(" ", mark) for mark in "/.-" for order in ("%d %m %Y", "%m %d %Y", "%Y %m %d")),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%Y%m%d", "%Y年%m月%d日"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y"),
]


@dataclass
class Table:
    """`faults` says, by position, why a row is not a patient; `lines` are for messages.

    `gaps` are the positions before which a row of empty cells was skipped. `usual_decimal` settles
    a number that the file itself leaves open.
    """

    cells: dict[str, pd.Series]
    lines: Ints
    options: Reading
    faults: dict[int, str] = field(default_factory=dict)
    gaps: list[int] = field(default_factory=list)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    delimiter: str | None = None
    usual_decimal: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, name: str) -> str:
        """The header that `name` means."""
        if found := find(name, self.cells):
            return found
        if twins := [other for other in self.cells if fold(other).split(" (#")[0] == fold(name)]:
            raise InputError(
                f"the table has several columns {name!r}; name one of {listing(twins)}"
            )
        raise InputError(f"the table has no column {name!r}; {suggestion(name, self.cells)}")

    def where(self, position: int, name: str) -> str:
        line = f" (line {self.lines[position]})" if self.lines[position] != position + 1 else ""
        text = self.cells[self.column(name)].iloc[position]
        return f"row {position + 1}{line}, column {name!r} holds {text[:60]!r}"

    def _declared_missing(self, name: str) -> list[str]:
        declared = self.options.missing_values
        return declared.get(find(name, declared) or "", [])

    def ids(self, name: str) -> Array:
        """Text as it stands, with "" where it is missing."""
        texts = self.cells[self.column(name)]
        marks = MISSING_MARKS + [mark.lower() for mark in self._declared_missing(name)]
        return np.asarray(texts.mask(texts.str.lower().isin(marks), "").to_numpy(dtype=object))

    def categories(
        self, name: str, labelled: bool = True, known: Sequence[str] = ()
    ) -> tuple[Ints, list[str]]:
        """Codes (-1 if missing) and levels. A level is shown in its most common spelling."""
        positions, spellings = pd.factorize(self.cells[self.column(name)])
        labels = self.value_labels.get(self.column(name), {}) if labelled else {}
        marks = set(MISSING_MARKS)
        if any(text.strip("123") in _PLUSES for text in [*spellings, *known]):
            marks.remove("-")  # beside a plus, it is a negative result
        missing = {fold(mark) for mark in [*marks, *self._declared_missing(name)]}
        texts = [
            "" if fold(text) in missing else tidy(labels.get(text, text)) for text in spellings
        ]
        shown: dict[str, str] = {}
        for _, text in sorted(zip(-np.bincount(positions), texts, strict=True)):
            shown.setdefault(fold(text), text)
        keys = sorted(
            set(shown) - missing, key=lambda key: (len(key) if key.isdigit() else 99, key)
        )
        code_of = {key: code for code, key in enumerate(keys)}
        codes = np.array([code_of.get(fold(text), -1) for text in texts], dtype=np.int64)
        return codes[positions], [shown[key] for key in keys]

    def numbers(self, name: str) -> tuple[Floats, Mask]:
        """Values (NaN if missing or stray), and which cells hold something that is no number."""
        texts = self.cells[self.column(name)]
        if not texts.str.isascii().all():
            texts = texts.str.translate(_AS_ASCII)
        as_point, as_comma = _fits(texts, _WITH_POINT), _fits(texts, _WITH_COMMA)
        unclear = _fits(texts[as_point & as_comma], EITHER_WAY)
        decimal: str | None = self.options.decimal
        if unclear.any() and not decimal:
            position = int(np.flatnonzero(as_point & as_comma)[unclear.argmax()])
            decimal = self._decimal_mark(name, position, as_point, as_comma)
        use_comma = as_comma & (~as_point | (decimal == ","))
        values = np.full(len(texts), np.nan)
        values[use_comma] = _floats(texts[use_comma], "[. ']", ",")
        values[as_point & ~use_comma] = _floats(texts[as_point & ~use_comma], "[, ']", ".")
        values[np.abs(values) > LARGEST_NUMBER] = np.nan
        declared = self._declared_missing(name)
        stray = np.isnan(values)
        marks = MISSING_MARKS + [mark.lower() for mark in declared]
        stray[stray] = ~texts[stray].str.lower().isin(marks).to_numpy()
        values[np.isin(values, pd.to_numeric(pd.Series(declared, dtype=str), errors="coerce"))] = (
            np.nan
        )
        return values, stray

    def _decimal_mark(self, name: str, position: int, as_point: Mask, as_comma: Mask) -> str:
        """Whether 1,234 is about one or about a thousand: the column decides, or else the file."""
        marks = _marks_shown(as_point, as_comma) or (self._file_marks if self.delimiter else set())
        if len(marks) == 1:
            return next(iter(marks))
        has_commas = self.cells[self.column(name)].str.contains(",", regex=False).any()
        if self.usual_decimal and (has_commas or self.delimiter):
            return self.usual_decimal
        if not has_commas and self.delimiter != ";":
            return "."
        raise InputError(
            f"{self.where(position, name)}, where the mark could be for decimals or thousands; "
            'set data.decimal (--decimal on the command line) to "." or ","'
        )

    @cached_property
    def _file_marks(self) -> set[str]:
        sample = pd.concat([texts.iloc[:1000] for texts in self.cells.values()])
        return _marks_shown(_fits(sample, _WITH_POINT), _fits(sample, _WITH_COMMA))

    def dates(self, name: str, date_format: str | None) -> Array:
        """Days, with NaT where missing. Day and month are never guessed."""
        codes, texts = self.categories(name)
        days = pd.Series(texts, dtype=str)
        if not date_format:
            days = days.str.replace(r"(?i)[ T]\d{1,2}:\d\d.*$", "", regex=True)
        readings = {
            form: pd.to_datetime(days, format=form, errors="coerce").to_numpy("datetime64[D]")
            for form in ([date_format] if date_format else _DATE_FORMATS)
        }
        best = min(readings, key=lambda form: np.isnat(readings[form]).sum())
        if (unread := np.isnat(readings[best])).any():
            raise InputError(
                f"{self.where(int(np.argmax(codes == unread.argmax())), name)}, which is not a "
                'date like the others; correct it, or set data.date_format, such as "%d/%m/%Y"'
            )
        for form, reading in readings.items():
            if not np.isnat(reading).any() and (differs := reading != readings[best]).any():
                raise InputError(
                    f"{self.where(int(np.argmax(codes == differs.argmax())), name)}, where day and "
                    f'month could be either way round; set data.date_format to "{best}" or "{form}"'
                )
        return np.asarray(np.append(readings[best], np.datetime64("NaT", "D"))[codes])


def _fits(texts: pd.Series, pattern: str) -> Mask:
    return np.array(texts.str.fullmatch(pattern), dtype=bool)


def _marks_shown(as_point: Mask, as_comma: Mask) -> set[str]:
    only = {".": as_point & ~as_comma, ",": as_comma & ~as_point}
    return {mark for mark, cells in only.items() if cells.any()}


def _floats(texts: pd.Series, thousands: str, decimal: str) -> Floats:
    plain = texts.str.replace(thousands, "", regex=True)
    plain = plain.str.replace(",", ".") if decimal == "," else plain
    return np.asarray(plain.astype("float64[pyarrow]"), dtype=np.float64)
