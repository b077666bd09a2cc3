"""Print what users may install, extras included, pinned to the lowest versions that are allowed."""

import re
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [names for extra, names in project["optional-dependencies"].items() if extra != "dev"]
for requirement in chain(project["dependencies"], *extras):
    print(re.sub(r">=([^,]+).*", r"==\1", requirement))
