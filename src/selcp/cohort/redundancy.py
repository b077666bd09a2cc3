"""Features that others already determine, such as age in months beside age, or a total."""

from collections.abc import Collection, Mapping

import numpy as np
import scipy

from selcp.numerics.arrays import Floats, Ints

# The share of a feature's variance that may be left. One column in another unit is often rounded.
# Several must leave less, or a cubic term would count as determined by the lower ones.
LEFT_BY_ONE, LEFT_BY_SEVERAL = 1e-3, 1e-4
_FEW_GAPS = 0.02
_SPARE_ROWS = 20
_MOST_CELLS = 5_000_000


def redundant_features(
    columns: Mapping[str, Floats], categorical: Collection[str]
) -> dict[str, list[str]]:
    """Each such feature, with those that determine it. Without these keys, none is left."""
    widths = {
        name: int(np.nanmax(column, initial=1)) if name in categorical else 1
        for name, column in columns.items()
    }
    names, rows = _mostly_known(columns, widths)
    if len(names) < 2:
        return {}
    # The later one is named: a coarse grouping beside a fine one, or a total beside its parts.
    names.sort(key=lambda name: (-widths[name], np.float32(columns[name][rows].var())))

    def terms(name: str, chosen: Ints) -> Floats:
        values = columns[name][chosen, None]
        return _unit_length(
            values == np.arange(1, widths[name] + 1) if name in categorical else values
        )

    def is_determined(name: str, others: list[str]) -> bool:
        """In every row that has them all: in a part of the rows, rare values agree by chance."""
        gaps = np.sum([np.isnan(columns[each]) for each in [name, *others]], axis=0)
        if np.mean(gaps == 1) > _FEW_GAPS:  # they fill each other's gaps, and a fit can part them
            return False
        chosen = np.flatnonzero(gaps == 0)
        own, given = terms(name, chosen), np.hstack([terms(other, chosen) for other in others])
        left = ((own - given @ np.linalg.lstsq(given, own)[0]) ** 2).sum(axis=0)
        return bool(left.max() < (LEFT_BY_SEVERAL if others[1:] else LEFT_BY_ONE))

    blocks = [terms(name, rows) for name in names]
    owners = np.repeat(names, [block.shape[1] for block in blocks])
    gram = (matrix := np.hstack(blocks)).T @ matrix
    # Cholesky's factor of the terms that are kept, grown by one term at a time.
    factor, found = np.zeros_like(gram), {}
    kept: list[int] = []
    for name in names:
        own = np.flatnonzero((owners == name) & (gram.diagonal() > 0))
        lower = factor[: len(kept), : len(kept)]
        along = scipy.linalg.solve_triangular(lower, gram[:, own][kept], lower=True)
        if len(own) and (1 - (along**2).sum(axis=0)).max() < LEFT_BY_ONE:
            weights = np.abs(scipy.linalg.solve_triangular(lower.T, along)).max(axis=1)
            closest = [str(owners[kept][weights.argmax()])]
            several = [other for other in columns if other in owners[kept][weights > 0.01]]
            if others := next((o for o in (closest, several) if is_determined(name, o)), None):
                found[name] = others
                continue
        for term in own.tolist():
            size = len(kept)
            row = scipy.linalg.solve_triangular(factor[:size, :size], gram[kept, term], lower=True)
            if (left := 1 - row @ row) > 1e-9:
                factor[size, : size + 1] = [*row, left**0.5]
                kept.append(term)
    return found


def _mostly_known(columns: Mapping[str, Floats], widths: dict[str, int]) -> tuple[list[str], Ints]:
    """As many columns as leave well more complete rows than terms, and some of those rows."""
    gaps = {name: np.isnan(column) for name, column in columns.items()}
    chosen, terms = set(), 0
    lacking = np.zeros(max(map(len, gaps.values()), default=0), dtype=bool)
    for name in sorted(gaps, key=lambda name: gaps[name].sum()):
        if (~(lacking | gaps[name])).sum() >= 2 * (terms + widths[name]) + _SPARE_ROWS:
            chosen.add(name)
            lacking, terms = lacking | gaps[name], terms + widths[name]
    rows = np.flatnonzero(~lacking)
    most = max(_MOST_CELLS // max(terms, 1), 2 * terms + _SPARE_ROWS)
    return [name for name in columns if name in chosen], rows[:: max(1, len(rows) // most)]


def _unit_length(terms: Floats) -> Floats:
    """Centred. A constant term is all zeros."""
    centred = terms - terms.mean(axis=0)
    varies = (terms != terms[:1]).any(axis=0)
    return np.asarray(centred * varies / np.where(varies, np.linalg.norm(centred, axis=0), 1))
