"""Reading the folders of several checks, and writing what they show together."""

from dataclasses import replace
from pathlib import Path

from selcp.errors import InputError
from selcp.files.access import as_private_as
from selcp.files.parquet import read_metadata, read_parquet
from selcp.monitoring.pool import CheckSummary, Pool, pool
from selcp.report.check_folder import refuse_other_folder, write_folder
from selcp.report.pool_page import pool_verdicts, render_pool

_TABLES = ("sites", "coverage", "risk_model", "verdict")
_POOLED = "pooled_model"


def pool_folders(folders: list[Path], output: Path) -> Pool:
    refuse_other_folder(output, _POOLED, "of pooled checks")
    found = pool(list(map(_read_check, folders, _names(folders))))
    found = replace(found, verdicts=pool_verdicts(found))
    with as_private_as([folder / "tables" for folder in folders], output.parent):
        about = {_POOLED: found.about["checked_model"]}
        write_folder(output, render_pool(found), found.tables, about)
    return found


def _names(folders: list[Path]) -> list[str]:
    """The end of each path, as far back as tells them apart: leeds/check, york/check."""
    paths = [folder.resolve().parts for folder in folders]
    depth = 1
    while len({parts[-depth:] for parts in paths}) < len(set(paths)):
        depth += 1
    return ["/".join(parts[-depth:]) for parts in paths]


def _read_check(folder: Path, name: str) -> CheckSummary:
    paths = [folder / "tables" / f"{table}.parquet" for table in _TABLES]
    try:
        about = read_metadata(paths[1])
    except (ValueError, OSError):
        about = {}
    if "checked_model" not in about:
        raise InputError(f"{folder} is not a folder that selcp check wrote; check the path")
    try:
        if any(read_metadata(path) != about for path in paths):
            raise InputError(f"{folder} mixes the tables of two checks; run selcp check again")
        return CheckSummary(str(folder), name, about, *map(read_parquet, paths))
    except InputError:
        raise
    except (ValueError, OSError):
        raise InputError(
            f"{folder} is damaged, or from an earlier release; run selcp check again"
        ) from None
