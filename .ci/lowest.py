"""Print the dependencies of pyproject.toml, pinned to the lowest versions that it allows.

With `extras`, those of the users' extras instead. They have their own, higher floors for NumPy
and others, so the two can't share an environment.
"""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
requirements = project["dependencies"]
if sys.argv[1:] == ["extras"]:
    extras = project["optional-dependencies"]
    requirements = [
        *(line for line in requirements if line.startswith("snakemake")),
        *(line for name, lines in extras.items() if name != "dev" for line in lines),
    ]
for requirement in requirements:
    print(re.sub(r">=([^,]+).*", r"==\1", requirement))
