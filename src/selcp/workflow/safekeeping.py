"""Snakemake deletes a job's outputs before it starts. Whatever must outlive that is moved first."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from selcp.errors import InputError
from selcp.files.atomic import files_in
from selcp.files.card import Finding, read_card, write_card
from selcp.files.manifest import keep_model, verified_manifest
from selcp.files.parquet import read_metadata

WRITTEN = ".written"
"""Lists, in an output that is a folder, the files that its job put there."""
SAVED = ".snakemake_timestamp"
"""Snakemake dates a folder by this file. In `model/`, it is the output that stands for the rest."""


def note_written(folder: Path) -> None:
    (folder / WRITTEN).write_text("\n".join(files_in(folder)), encoding="utf-8")


def record_verdict(folder: Path, name: str, rows: list[dict[str, str]]) -> None:
    """In the card of a study's model, and of its copy in `models/`. Their id stays as it is."""
    with suppress(InputError):  # it is damaged, and says so when it is opened
        card = read_card(folder, verified_manifest(folder).model_id)
        write_card(replace(card, name=name, verdict=[Finding(**row) for row in rows]), folder)
        keep_model(folder, folder.with_name("models"))


def refuse_overwriting(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    places = {output.resolve(): output for output in outputs}
    for path in inputs:
        for place in places.keys() & {path.resolve(), *path.resolve().parents}:
            raise InputError(
                f"the run writes {places[place]}, which would destroy its input {path.name}; "
                "move that out of the results, or give the study another name"
            )


def was_written(file: Path, study: Path) -> bool:
    """A user's file can have the name of one of ours, but lacks its job's log or metadata."""
    if file.parent == study / "source":
        return (study / "logs" / f"download-{file.suffix[1:]}.log").exists()
    if file.suffix in (".html", ".txt"):
        return (study / "logs/write_report.log").exists()
    return file.suffix not in (".csv", ".parquet") or _is_ours(file.with_suffix(".parquet"))


def _is_ours(parquet: Path) -> bool:
    with suppress(ValueError, OSError):  # it is no Parquet file
        return bool(read_metadata(parquet))
    return False


def rescue(output: Path, study: Path) -> None:
    """Keep the model that `output` holds, and set aside any file that no run wrote."""
    ours = [WRITTEN, SAVED]
    if output == study / "model" / SAVED:
        output = output.parent
        with suppress(InputError):  # it is damaged, or of a later release
            ours += keep_model(output, study / "models")
    elif (output / WRITTEN).is_file():
        ours += (output / WRITTEN).read_text("utf-8").splitlines()
    foreign = [output / name for name in files_in(output) if name not in ours]
    if output.is_file() and not was_written(output, study):
        foreign.append(output)
    if foreign:
        aside = next(path for n in count(1) if not (path := study / "kept" / str(n)).exists())
        for path in foreign:
            (target := aside / path.relative_to(study)).parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
        print(f"Moved what was in the way in {output} to {aside}")
