"""Writing a check: its tables and its page."""

from pathlib import Path

from selcp.errors import InputError
from selcp.files.atomic import atomically
from selcp.files.export import write_csv
from selcp.files.parquet import read_metadata, write_parquet
from selcp.monitoring.guarantees import Check


def refuse_other_folder(folder: Path) -> None:
    """A check replaces an earlier check, and nothing else."""
    if (
        not any(path.exists() for path in (folder / "report.html", folder / "tables"))
        and not folder.is_file()
    ):
        return
    earlier = folder / "tables/coverage.parquet"
    if not (earlier.is_file() and "checked_model" in read_metadata(earlier)):
        raise InputError(f"{folder} holds results that are not a check's; choose another folder")


def write_check(found: Check, folder: Path) -> None:
    from selcp.report.check_page import render_check

    refuse_other_folder(folder)
    page, about = (
        render_check(found),
        {"checked_model": found.model_id, "verdict": found.verdict, "notes": found.notes},
    )
    for name, table in found.tables.items():
        with atomically(folder / "tables" / f"{name}.parquet") as partial:
            write_parquet(table, partial, about)
        with atomically(folder / "tables" / f"{name}.csv") as partial:
            write_csv(table, partial)
    with atomically(folder / "report.html") as partial:
        partial.write_text(page, encoding="utf-8")
