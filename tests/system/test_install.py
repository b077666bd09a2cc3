"""The package as users install it. The git URL gives the last commit, not the working tree."""

import subprocess
import sys

import pytest
from helpers import ROOT

pytestmark = pytest.mark.install


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_selcp_run_works_outside_the_checkout(tmp_path, source):
    environment, folder = tmp_path / "mon environnement", tmp_path / "étude à part"
    folder.mkdir()
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path / "dist", ROOT], check=True)
        (package,) = tmp_path.glob("dist/*.whl")
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin/python", "-m", "pip", "install", "-q", package], check=True)
    command = [
        environment / "bin/selcp",
        "run",
        "--cores",
        "2",
        "--config",
        "replicates={count: 9}",
    ]
    printed = subprocess.check_output(command, cwd=folder, text=True)
    assert "23 of 31, 74.2%" in printed
    assert "9 random splits" in (folder / "results/wisconsin/report.html").read_text()
