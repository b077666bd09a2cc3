"""Sizes past which selcp refuses at once. docs/study-file.md lists them for users."""

from typing import Any

from selcp.errors import InputError

ROWS = 5_000_000
COLUMNS = 2_000
CELLS = 200_000_000
UNPACKED_BYTES = 2_000_000_000
CLASSES = 50
CATEGORIES = 200
IMPUTED_TERMS = 500
LEAST_KNOWN_SHARE = 0.1
SITES = 10_000
SWEEP_POINTS = 500
FULL_CONFORMAL_ROWS = 10_000
HIGH_DIMENSIONAL_KDE_ROWS = 50_000
# Of one request to `selcp serve`, and of one value in it.
REQUEST_BYTES = 10_000_000
REQUEST_PATIENTS = 50_000
REQUEST_CHARACTERS = 1_000

# Not a refusal: with more sites than this, several are held out at once.
SITE_FOLDS = 20
# Not a refusal: a summary shows no figure of fewer patients than this.
FEWEST_SHOWN = 5
# Nor does a verdict rest on fewer patients, or events, than this.
FEWEST_JUDGED = 10


def require_within(count: int, limit: int, what: str, fix: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}; {fix}")


def check_table_size(rows: int, columns: int) -> None:
    require_within(rows, ROWS, "rows", "use a random sample of the patients")
    require_within(columns, COLUMNS, "columns", "save only the columns that the study uses")
    require_within(rows * columns, CELLS, "cells", "save only the rows and columns that you need")


def check_unpacked_size(size: int) -> None:
    require_within(size, UNPACKED_BYTES, "unpacked bytes", "save a smaller extract")


def check_full_conformal_size(rows: int) -> None:
    require_within(
        rows,
        FULL_CONFORMAL_ROWS,
        "rows for full conformal",
        "its time is quadratic, so take `full` out of conformal.methods and use `selective`",
    )


def check_kde_size(rows: int, dimensions: int) -> None:
    if dimensions > 2:
        require_within(
            rows,
            HIGH_DIMENSIONAL_KDE_ROWS,
            f"rows for a KDE in {dimensions} dimensions",
            "its time is quadratic, so set pca: {components: 2} or model: {kind: logistic}",
        )


def is_few(count: Any) -> Any:
    """Whether a figure of that many patients would give them away. It may be of arrays."""
    return (count > 0) & (count < FEWEST_SHOWN - 1e-6)
