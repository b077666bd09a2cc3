"""`selcp run`: Snakemake, with the workflow that came with the package, and without its chatter."""

import re
from argparse import Namespace
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from snakemake import cli as snakemake

import selcp
from selcp.errors import InputError
from selcp.study.text import read_settings
from selcp.workflow.quiet import quietly

_PLACEMENT_FLAGS = ("--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e")
_FLAGS_WITH_YAML = ("--profile", "--workflow-profile", "--report-metadata")
_OWN_PROFILE = Path("profiles/default")


def pipeline_folder() -> Path:
    """Inside the package in a wheel; the checkout itself in an editable install."""
    package = Path(selcp.__file__).parent
    return package / "pipeline" if (package / "pipeline").is_dir() else package.parents[1]


def main(arguments: Namespace) -> None:
    command = snakemake_arguments(arguments.others)
    if arguments.verbose:
        snakemake.main(command)
    else:
        quietly(snakemake.main, command)


def snakemake_arguments(words: list[str]) -> list[str]:
    root, (studies, flags) = pipeline_folder(), _studies_and_flags(words)
    for study in studies:
        read_settings(Path(study))  # Snakemake's own message for bad YAML names no line
    if flags and Path(flags[0]).is_file() and "results" not in Path(flags[0]).parts:
        raise InputError(
            f"{flags[0]} is not a .yaml study file; `selcp init` drafts one from a table"
        )
    if not Path("slurm").is_dir():  # then `--profile slurm` is the one that came with the package
        flags = [
            str(root / "profiles/slurm") if pair == ("--profile", "slurm") else pair[1]
            for pair in pairwise(["", *flags])
        ]
    given = [*flags, *(f"--{key}" for key in _profile(_OWN_PROFILE))]
    cores = [] if any(flag.startswith(_PLACEMENT_FLAGS) for flag in given) else ["--cores=all"]
    # As flags, since a profiles/default in the user's folder displaces ours. Their own flags win.
    ours = [
        f"--{key}" if value is True else f"--{key}={value}"
        for key, value in _profile(root / _OWN_PROFILE).items()
    ]
    files = ["--configfile", *studies] if studies else []
    return [f"--snakefile={root / 'Snakefile'}", *ours, *cores, *flags, *files]


def _profile(folder: Path) -> dict[str, Any]:
    return {
        key: value
        for file in folder.glob("*.yaml")
        for key, value in (yaml.safe_load(file.read_bytes()) or {}).items()
    }


def _studies_and_flags(words: list[str]) -> tuple[list[str], list[str]]:
    studies: list[str] = []
    flags: list[str] = []
    for before, word in pairwise(["", *words]):
        if word.startswith(("--profile=", "--logger=")):  # so that each has one spelling
            flags += word.split("=", 1)
        elif word not in ("--configfile", "--configfiles"):
            is_yaml = re.fullmatch(r"(?i)(?!-)[^=]*\.ya?ml", word)
            (studies if is_yaml and before not in _FLAGS_WITH_YAML else flags).append(word)
    return studies, flags
