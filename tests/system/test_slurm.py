import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from helpers import ROOT, selcp, tables_in, write_study

SANDBOX = Path(__file__).with_name("slurm-sandbox")
WITHOUT_ACCOUNTING = [
    *("--slurm-status-command", "squeue"),
    *("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "2"),
]


@pytest.fixture
def sandbox():
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder).chmod(0o755)  # munge wants its socket to be reachable by all
        try:
            subprocess.run([SANDBOX, folder, "start"], check=True)
            yield [SANDBOX, folder, "run"]
        finally:
            subprocess.run([SANDBOX, folder, "stop"], check=True)


@pytest.mark.lowest
def test_the_lowest_versions_of_the_extras_run_a_study_on_slurm_and_score_patients(
    sandbox, tmp_path
):
    """All in the sandbox: once the plugin is installed, any run looks for a controller."""
    command, results = (
        [*sandbox, ROOT / ".venv-lowest-extras/bin/selcp"],
        tmp_path / "results/wisconsin",
    )
    write_study(tmp_path, {"replicates": {"count": 20}, "also_run": []})
    for words in (
        ["run", "study.yaml", "--profile", "slurm", *WITHOUT_ACCOUNTING],
        ["predict", results / "model", results / "source/table.data", "-o", "scored.xlsx"],
    ):
        subprocess.run([*command, *words], cwd=tmp_path, check=True, timeout=900)
    assert "COMPLETED" in subprocess.check_output(
        [*sandbox, "squeue", "-t", "all", "-o", "%T"], text=True
    )
    assert len(pd.read_excel(tmp_path / "scored.xlsx")) == 699


@pytest.mark.slurm
def test_slurm_gives_the_local_results_and_redoes_a_cancelled_job(sandbox, tmp_path):
    local, cluster = tmp_path / "local", tmp_path / "cluster"
    for folder, size in ((local, 600), (cluster, 300)):
        folder.mkdir()
        write_study(folder, {"replicates": {"count": 600, "batch_size": size}, "also_run": []})

    def jobs(state):
        command = [*sandbox, "squeue", "-h", "-t", state, "-o", "%i %k"]
        return [line.split() for line in subprocess.check_output(command, text=True).splitlines()]

    command = [*sandbox, ROOT / ".venv-slurm/bin/selcp", "run", "study.yaml", "--profile", "slurm"]
    with (tmp_path / "log").open("w") as log:
        run = subprocess.Popen([*command, *WITHOUT_ACCOUNTING], cwd=cluster, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 300
        while not (running := [job for job, rule in jobs("RUNNING") if "rule_replicate" in rule]):
            assert run.poll() is None and time.monotonic() < deadline, (
                tmp_path / "log"
            ).read_text()
            time.sleep(0.2)
        time.sleep(5)  # into its work
        subprocess.run([*sandbox, "scancel", running[0]], check=True)
        assert run.wait(900) == 0, (tmp_path / "log").read_text()[-4000:]
    finally:
        run.kill()

    assert [job for job, _ in jobs("CANCELLED")] == running[:1]
    finished = [rule for _, rule in jobs("COMPLETED")]
    assert sum("rule_replicate" in rule for rule in finished) == 2
    assert not any("rule_split" in rule or "rule_summarise" in rule for rule in finished)
    selcp("run", "study.yaml", cwd=local)
    ours, theirs = (
        {
            name: table
            for name, table in tables_in(folder / "results").items()
            if "batches" not in name
        }
        for folder in (local, cluster)
    )
    assert "wisconsin/replicates/selected.parquet" in ours
    assert ours == theirs
