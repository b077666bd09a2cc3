"""The libraries that saved a model, and how to get them back."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version

_SCORING = ("scikit-learn", "numpy", "scipy")


def installed(libraries: Iterable[str]) -> dict[str, str]:
    return {name: version(name) for name in libraries}


@cache
def versions() -> dict[str, str]:
    """Those that results and models record."""
    return installed(["selcp", "numpy", "scipy", "scikit-learn", "pandas", "pyarrow", "snakemake"])


def reinstalling(saved: dict[str, str]) -> str | None:
    """The remedy for a model that fails, if the libraries that score with it have changed."""
    # The folder's text goes into a command, so it must be a version and nothing more.
    pins = {n: saved[n] for n in _SCORING if re.fullmatch(r"\d[\w.+]*", saved.get(n, ""))}
    changed = {name: now for name, now in installed(pins).items() if now != pins[name]}
    if not changed:
        return None
    then = ", ".join(f"{name} {pins[name]}" for name in changed)
    now = ", ".join(f"{name} {number}" for name, number in changed.items())
    command = " ".join(f"{name}=={pins[name]}" for name in changed)
    return (
        f"it was saved with {then}, and this environment has {now}. To open it, run "
        f"`pip install {command}`; or rerun the study, which makes a new model"
    )
