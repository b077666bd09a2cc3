import subprocess
import sys

from helpers import ROOT

from selcp.workflow.code import PACKAGE, files_used

LAYERS = [
    "stats",
    "estimators",
    "files",
    "study",
    "analysis",
    "saved",
    "figures",
    "report",
    "workflow",
    "cli",
]


def test_imports_run_one_way():
    for height, layer in enumerate(LAYERS):
        for module in (PACKAGE / layer).glob("*.py"):
            used = {path.relative_to(PACKAGE).parts[0] for path in files_used(module)}
            assert not used & set(LAYERS[height + 1 :]), module


def test_the_snakefile_loads_no_heavy_library():
    program = "import sys, selcp.workflow.lifecycle; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert not {"pandas", "sklearn", "scipy", "matplotlib", "pyarrow"} & set(loaded)
