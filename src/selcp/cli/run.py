"""`selcp run`: hand over to Snakemake, with the workflow that came with the package."""

import os
import sys
from argparse import Namespace
from pathlib import Path

import selcp
from selcp.study.text import read_settings

_PLACEMENT_FLAGS = ("--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e")


def pipeline_folder() -> Path:
    """Inside the package in a wheel; the checkout itself in an editable install."""
    package = Path(selcp.__file__).parent
    return package / "pipeline" if (package / "pipeline").is_dir() else package.parents[1]


def main(arguments: Namespace) -> None:
    root, flags = pipeline_folder(), list(arguments.others)
    studies = [
        flag
        for before, flag in zip(["", *flags], flags, strict=False)
        if flag.lower().endswith((".yaml", ".yml"))
        and "=" not in flag
        and not before.startswith("--config")
    ]
    if (
        flags
        and not flags[0].startswith(("-", "results"))
        and flags[0] not in studies
        and Path(flags[0]).suffix
    ):
        studies.append(flags[0])
    for study in studies:
        read_settings(Path(study))  # Snakemake's own message for bad YAML names no line
        flags.remove(study)
    for position in range(1, len(flags)):
        if (
            flags[position - 1 : position + 1] == ["--profile", "slurm"]
            and not Path("slurm").is_dir()
        ):
            flags[position] = str(root / "profiles" / "slurm")
    if not any(flag.startswith(_PLACEMENT_FLAGS) for flag in flags):
        flags += ["--cores", "all"]
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(root / "Snakefile"), *flags]
    os.execv(sys.executable, command + (["--configfile", *studies] if studies else []))
