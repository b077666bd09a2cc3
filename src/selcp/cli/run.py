"""`selcp run`: hand over to Snakemake, with the workflow that came with the package."""

import os
import sys
from argparse import Namespace
from pathlib import Path

import selcp
from selcp.errors import InputError
from selcp.study.text import read_settings

_PLACEMENT_FLAGS = ("--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e")


def pipeline_folder() -> Path:
    """Inside the package in a wheel; the checkout itself in an editable install."""
    package = Path(selcp.__file__).parent
    return package / "pipeline" if (package / "pipeline").is_dir() else package.parents[1]


def main(arguments: Namespace) -> None:
    root, studies, flags = pipeline_folder(), [], []
    for before, word in zip(["", *arguments.others], arguments.others, strict=False):
        if _is_study(word) and not before.startswith("--config"):
            read_settings(Path(word))  # Snakemake's own message for bad YAML names no line
            studies.append(word)
        elif (before, word) == ("--profile", "slurm") and not Path(word).is_dir():
            flags.append(str(root / "profiles" / word))
        else:
            flags.append(word)
    if flags and Path(flags[0]).is_file() and "results" not in Path(flags[0]).parts:
        raise InputError(
            f"{flags[0]} is not a .yaml study file; `selcp init` drafts one from a table"
        )
    if not any(flag.startswith(_PLACEMENT_FLAGS) for flag in flags):
        flags += ["--cores", "all"]
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(root / "Snakefile"), *flags]
    os.execv(sys.executable, command + (["--configfile", *studies] if studies else []))


def _is_study(word: str) -> bool:
    return word.lower().endswith((".yaml", ".yml")) and not word.startswith("-") and "=" not in word
