"""Reading the folders of several checks, and writing what they show together."""

from pathlib import Path

from selcp.errors import InputError
from selcp.files.access import as_private_as
from selcp.files.folders import renewing
from selcp.files.parquet import read_metadata, read_parquet
from selcp.monitoring.migration import migrated
from selcp.monitoring.pool import CheckSummary, pool
from selcp.report.check_folder import refuse_other_folder, write_results
from selcp.report.pool_page import PoolWords

_TABLES = ("sites", "coverage", "risk_model", "verdict")
_IF_SENT = ("calls", "probability", "drift")
_POOLED = "pooled_model"


def pool_folders(folders: list[Path], output: Path) -> PoolWords:
    refuse_other_folder(output, _POOLED, "of pooled checks")
    said = PoolWords(pool(list(map(_read_check, folders, _names(folders)))))
    page, tables = said.page(), said.pool.frames | {"verdict": said.verdict.table}
    sources = [folder / "tables" for folder in folders]
    with as_private_as(sources, output.parent), renewing(output) as new:
        write_results(new, page, tables, {_POOLED: said.pool.about["checked_model"]})
    return said


def _names(folders: list[Path]) -> list[str]:
    """The end of each path, as far back as tells them apart: leeds/check, york/check."""
    paths = [folder.resolve().parts for folder in folders]
    depth = 1
    while len({parts[-depth:] for parts in paths}) < len(set(paths)):
        depth += 1
    return ["/".join(parts[-depth:]) for parts in paths]


def _read_check(folder: Path, name: str) -> CheckSummary:
    paths = {table: folder / "tables" / f"{table}.parquet" for table in (*_TABLES, *_IF_SENT)}
    paths = {table: path for table, path in paths.items() if table in _TABLES or path.exists()}
    try:
        about = read_metadata(paths["coverage"])
    except (ValueError, OSError):
        about = {}
    if "checked_model" not in about:
        raise InputError(f"{folder} is not a folder that selcp check wrote; check the path")
    try:
        if any(read_metadata(path) != about for path in paths.values()):
            raise InputError(f"{folder} mixes the tables of two checks; run selcp check again")
        tables = {table: read_parquet(path) for table, path in paths.items()}
        tables = migrated(tables, about, folder / "report.html")
        return CheckSummary(str(folder), name, about, *map(tables.get, (*_TABLES, "calls")))
    except InputError:
        raise
    except (ValueError, OSError):
        raise InputError(
            f"{folder} is damaged, or from an earlier release; run selcp check again"
        ) from None
