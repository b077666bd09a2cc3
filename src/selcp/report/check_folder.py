"""Writing a check: its tables, its figures and its page."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from selcp.errors import InputError
from selcp.files.atomic import PARTIAL_PREFIX
from selcp.files.export import write_csv
from selcp.files.folders import renewing
from selcp.files.parquet import read_metadata, write_parquet
from selcp.report.advice import Command
from selcp.report.check import Check
from selcp.report.check_page import render_check
from selcp.report.figures import risk_model, style

FIGURES = {
    f"figures/{name}.{extension}"
    for name in ("roc", "calibration", "net_benefit")
    for extension in ("png", "svg")
}


def refuse_other_folder(folder: Path, mark: str = "checked_model", kind: str = "a check's") -> None:
    """Results replace earlier ones whose tables have that `mark`, even if they were cut short."""
    tables = [path for path in folder.glob("tables/*") if not path.name.startswith(PARTIAL_PREFIX)]
    in_the_way = tables or any((folder / name).exists() for name in ("report.html", *FIGURES))
    if folder.is_file() or (in_the_way and not any(_has_mark(table, mark) for table in tables)):
        raise InputError(f"{folder} holds results that are not {kind}; choose another folder")


def _has_mark(table: Path, mark: str) -> bool:
    try:
        return mark in read_metadata(table)
    except (ValueError, OSError):  # it is no Parquet file
        return False


def write_check(found: Check, folder: Path, command: Command | None = None) -> None:
    refuse_other_folder(folder)
    policy = found.model.policy
    about = {
        "checked_model": found.model_id,
        "verdict": found.verdict,
        "notes": found.notes,
        "name": found.name,
        "outcome": found.model.layout.outcome.settings(),
        "sides": policy.side_names,
        "alpha": policy.conformal.alpha,
        "holds_at": policy.conformal.holds_at,
        "patients": found.patients,
        "sites": found.site_count,
        "period": found.period,
        "signature": asdict(found.signature),
    }
    page = render_check(found, command)
    with renewing(folder) as new:
        write_results(new, page, found.tables, about)
        drawn = draw_figures(found, new)
    for name in FIGURES.difference(drawn):  # an earlier check's, which this one lacks
        (folder / name).unlink(missing_ok=True)


def draw_figures(found: Check, folder: Path) -> list[str]:
    """Saves the figures of an external validation, as a study does, and returns their names."""
    words = found.model.layout.outcome.own_words
    style.save_all(folder / "figures", risk_model.of_curves(found.risk_curves, words))
    return [name for name in FIGURES if (folder / name).exists()]


def write_results(
    folder: Path, page: str, tables: dict[str, pd.DataFrame], about: dict[str, Any]
) -> None:
    (folder / "report.html").write_text(page, encoding="utf-8")
    (folder / "tables").mkdir()
    for name, table in tables.items():
        write_parquet(table, folder / "tables" / f"{name}.parquet", about)
        write_csv(table, folder / "tables" / f"{name}.csv")
