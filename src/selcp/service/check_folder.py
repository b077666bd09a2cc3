"""Writing a check: its tables and its page."""

from pathlib import Path

from selcp.errors import InputError
from selcp.files.atomic import PARTIAL_PREFIX
from selcp.files.export import write_csv
from selcp.files.folders import renewing
from selcp.files.parquet import read_metadata, write_parquet
from selcp.monitoring.guarantees import Check


def refuse_other_folder(folder: Path) -> None:
    """A check replaces an earlier check, even one that was cut short, and nothing else."""
    tables = [path for path in folder.glob("tables/*") if not path.name.startswith(PARTIAL_PREFIX)]
    in_the_way = tables or (folder / "report.html").exists()
    if folder.is_file() or (in_the_way and not any(map(_is_of_a_check, tables))):
        raise InputError(f"{folder} holds results that are not a check's; choose another folder")


def _is_of_a_check(table: Path) -> bool:
    try:
        return "checked_model" in read_metadata(table)
    except (ValueError, OSError):  # it is no Parquet file
        return False


def write_check(found: Check, folder: Path) -> None:
    from selcp.report.check_page import render_check

    refuse_other_folder(folder)
    about = {"checked_model": found.model_id, "verdict": found.verdict, "notes": found.notes}
    with renewing(folder) as new:
        (new / "report.html").write_text(render_check(found), encoding="utf-8")
        (new / "tables").mkdir()
        for name, table in found.tables.items():
            write_parquet(table, new / "tables" / f"{name}.parquet", about)
            write_csv(table, new / "tables" / f"{name}.csv")
