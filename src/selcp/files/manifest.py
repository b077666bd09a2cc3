"""A model folder's manifest: its format, the hash of each file, and the id that they give it."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from selcp.errors import InputError
from selcp.files.atomic import atomically, files_in, sha256_of
from selcp.files.card import CARD

FORMAT = 4
NAME = "manifest.json"
RESTORE = "copy the whole folder again, or rerun the study"


@dataclass(frozen=True)
class Manifest:
    format: int
    sha256: dict[str, str]

    @property
    def model_id(self) -> str:
        # skops writes other bytes each time; probe scores and references stand for the estimator.
        stable = sorted(item for item in self.sha256.items() if not item[0].endswith(".skops"))
        return hashlib.sha256(json.dumps(stable).encode()).hexdigest()[:12]


def write_manifest(folder: Path) -> Manifest:
    manifest = Manifest(FORMAT, {name: sha256_of(folder / name) for name in files_in(folder)})
    (folder / NAME).write_text(json.dumps(vars(manifest), indent=1), encoding="utf-8")
    return manifest


def verified_manifest(folder: Path) -> Manifest:
    if not (folder / NAME).is_file():
        raise InputError(
            f"{folder} is not a model folder: it has no {NAME}; use results/NAME/model"
        )
    try:
        content = json.loads((folder / NAME).read_bytes())
        newer = content["format"] > FORMAT
        files = {} if newer else {"model.json": "", "calibration.parquet": ""} | content["sha256"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder} is damaged: {NAME} is unreadable; {RESTORE}") from None
    if newer:
        raise InputError(
            f"{folder} has format {content['format']}, and this selcp reads up to {FORMAT}; "
            "upgrade selcp"
        )
    for name, digest in files.items():
        if not (folder / name).is_file() or sha256_of(folder / name) != digest:
            raise InputError(f"{folder} is damaged: {name} is missing or changed; {RESTORE}")
    return Manifest(content["format"], files)


def keep_model(folder: Path, models: Path) -> list[str]:
    """Copy a model to `models/<model_id>`, unless it is whole there, and list its files."""
    manifest = verified_manifest(folder)
    target, names = models / manifest.model_id, [NAME, *manifest.sha256]
    try:
        verified_manifest(target)
    except InputError:
        with atomically(target) as partial:
            if target.is_dir():  # damaged, but what else it holds is not ours to drop
                shutil.copytree(target, partial)
            for name in names:
                (partial / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(folder / name, partial / name)
    if (folder / CARD).is_file():  # its verdict can change while the model does not
        with atomically(target / CARD) as partial:
            shutil.copyfile(folder / CARD, partial)
    return [*names, CARD]
