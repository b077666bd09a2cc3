import subprocess
import sys

from helpers import ROOT


def loaded_by(program, cwd=ROOT):
    program += "\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], cwd=cwd, text=True).split())


def test_the_snakefile_loads_no_heavy_library():
    loaded = loaded_by("import selcp.workflow.lifecycle")
    assert not {"pandas", "sklearn", "scipy", "matplotlib", "pyarrow"} & loaded
