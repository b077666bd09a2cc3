import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from helpers import ROOT


def loaded_by(program, cwd=ROOT):
    program += "\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], cwd=cwd, text=True).split())


def test_the_snakefile_loads_neither_scikit_learn_nor_matplotlib():
    program = "import selcp.workflow.lifecycle as run, selcp.workflow.plan as p; p.all_tables()"
    assert not {"sklearn", "matplotlib"} & loaded_by(program)


@pytest.mark.parametrize(
    "data", ["{}", "NUMERIC", "TIMED", "{'outcome': 'stage', 'event': 'late'}"]
)
def test_only_a_scikit_learn_model_imports_scikit_learn(tmp_path, data):
    imports = "".join(
        f"{ast.unparse(node)}\n"
        for script in (ROOT / "scripts").glob("*.py")
        for node in ast.parse(script.read_text()).body
        if isinstance(node, ast.Import | ast.ImportFrom)
    )
    program = f"""
import sys; sys.path.append({str(ROOT / "tests")!r})
from helpers import *
study, cohort, _ = study_on(followed(), Path(), data={data})
saved_model(study, cohort, Path("model"))[0].check(followed(seed=1))
"""
    assert "sklearn" not in loaded_by(imports + program, tmp_path)


def test_scoring_patients_loads_neither_scipy_nor_the_server(tmp_path):
    folder, out = ROOT / "tests/fixtures/format-2", tmp_path / "out.csv"
    arguments = ["predict", str(folder / "outside"), str(folder / "new.csv"), "-o", str(out)]
    loaded = loaded_by(f"from selcp.cli.main import main; main({arguments})")
    assert out.exists() and not {"scipy", "fastapi", "matplotlib"} & loaded


def test_planning_a_run_and_opening_a_job_load_no_part_of_scipy():
    loaded = loaded_by("import selcp.workflow.lifecycle, selcp.workflow.given, selcp.report.page")
    assert "selcp.evaluation.pooling" in loaded
    assert not {"scipy.special", "scipy.optimize", "scipy.linalg"} & loaded


def test_each_imported_package_is_declared():
    def plain(name):
        return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared, providers = set(map(plain, project["dependencies"])), packages_distributions()
    imported = {
        (node.module if isinstance(node, ast.ImportFrom) else alias.name).split(".")[0]
        for file in [*ROOT.glob("src/**/*.py"), *ROOT.glob("scripts/*.py")]
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    } - {*sys.stdlib_module_names, "selcp"}
    assert {name for name in imported if not declared & set(map(plain, providers[name]))} == set()


def test_scoring_patients_waits_for_no_slow_library():
    slow = {"scipy", "sklearn", "matplotlib", "pooch", "pyreadstat", "xlsxwriter"}
    assert not slow & loaded_by("import selcp.cli.main, selcp.cli.predict")
