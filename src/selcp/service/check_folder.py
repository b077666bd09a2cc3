"""Writing a check: its tables and its page."""

from pathlib import Path
from typing import Any

import pandas as pd

from selcp.errors import InputError
from selcp.files.atomic import PARTIAL_PREFIX
from selcp.files.export import write_csv
from selcp.files.folders import renewing
from selcp.files.parquet import read_metadata, write_parquet
from selcp.monitoring.guarantees import Check


def refuse_other_folder(folder: Path, mark: str = "checked_model", kind: str = "a check's") -> None:
    """Results replace earlier ones whose tables have that `mark`, even if they were cut short."""
    tables = [path for path in folder.glob("tables/*") if not path.name.startswith(PARTIAL_PREFIX)]
    in_the_way = tables or (folder / "report.html").exists()
    if folder.is_file() or (in_the_way and not any(_has_mark(table, mark) for table in tables)):
        raise InputError(f"{folder} holds results that are not {kind}; choose another folder")


def _has_mark(table: Path, mark: str) -> bool:
    try:
        return mark in read_metadata(table)
    except (ValueError, OSError):  # it is no Parquet file
        return False


def write_check(found: Check, folder: Path) -> None:
    from selcp.report.check_page import render_check

    refuse_other_folder(folder)
    about = {"checked_model": found.model_id, "verdict": found.verdict, "notes": found.notes}
    for_pooling = {
        "name": found.name,
        "outcome": found.outcome.settings(),
        "sides": found.policy.side_names,
        "alpha": found.policy.conformal.alpha,
        "holds_at": found.policy.conformal.holds_at,
        "patients": found.patients,
        "sites": found.site_count,
    }
    write_folder(folder, render_check(found), found.tables, about | for_pooling)


def write_folder(
    folder: Path, page: str, tables: dict[str, pd.DataFrame], about: dict[str, Any]
) -> None:
    with renewing(folder) as new:
        (new / "report.html").write_text(page, encoding="utf-8")
        (new / "tables").mkdir()
        for name, table in tables.items():
            write_parquet(table, new / "tables" / f"{name}.parquet", about)
            write_csv(table, new / "tables" / f"{name}.csv")
