import os
import pty
import re
import select
import subprocess
import termios
import time
from types import SimpleNamespace

import pytest
from helpers import BIN, ROOT, clinic, selcp, settings, write_study
from snakemake_interface_logger_plugins.common import LogEvent

from selcp.cli.run import snakemake_arguments
from selcp.workflow.job import Job, Step
from selcp.workflow.quiet import Progress

SPLIT = "results/test/split.parquet"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_study(tmp_path, settings(replicates={"count": 2}))
    return tmp_path


@pytest.mark.parametrize(
    "flags",
    [
        ["--workflow-profile", "mine.yaml"],
        ["--config", "seed=1"],
        ["--keep-going"],
        ["--quiet"],
        ["--cores", "2"],
    ],
)
def test_a_study_is_told_from_a_flags_value(here, flags):
    found = snakemake_arguments([*flags, "study.yaml"])
    assert found[-len(flags) - 2 :] == [*flags, "--configfile", "study.yaml"]


@pytest.mark.parametrize("flags", [["--profile", "slurm"], ["--profile=slurm"]])
def test_the_slurm_profile_is_found_however_it_is_written(here, flags):
    found = snakemake_arguments(flags)
    assert found[-1].endswith(str(ROOT / "profiles/slurm"))
    assert "--cores=all" not in found


def test_the_users_default_profile_adds_to_ours(here):
    (here / "profiles/default").mkdir(parents=True)
    (here / "profiles/default/config.yaml").write_text("cores: 1")
    found = snakemake_arguments([])
    assert {"--nolock", "--rerun-incomplete", "--scheduler=greedy"} <= set(found)
    assert "--cores=all" not in found


def test_a_terminal_gets_a_progress_bar_and_the_log_goes_to_a_file(here):
    clinic().to_csv("cohort.csv", index=False)
    screen, terminal = pty.openpty()
    subprocess.run(["stty", "cols", "80", "rows", "24"], stdin=terminal, check=True)
    subprocess.run([BIN / "selcp", "run", "study.yaml", SPLIT], stderr=terminal, check=True)
    shown = os.read(screen, 10**5).decode()
    assert re.search(r"1 of 3 steps, [\d:]+, sample_test", shown)
    assert "rule clean" not in shown
    assert "rule clean" in (here / "results/run.log").read_text()
    assert (
        "rule split" in selcp("run", "study.yaml", SPLIT, "--verbose", "--force", cwd=here).stdout
    )
    assert (
        "No rule to produce nonsense"
        in selcp("run", "study.yaml", "nonsense", cwd=here, check=False).stdout
    )


def test_the_bar_shows_how_far_a_long_step_is(tmp_path):
    log, (screen, terminal) = tmp_path / "replicate.log", pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    numbers = SimpleNamespace(study="study", start=0, stop=4)
    step = SimpleNamespace(step=Step({}, "{}", 0, []))
    job = Job(SimpleNamespace(params=step, wildcards=numbers, log=[log]), None)
    with os.fdopen(terminal, "w") as file:
        progress, shown = Progress(file), ""
        progress.note(LogEvent.RUN_INFO, {"stats": {"total": 2}})
        progress.note(LogEvent.JOB_INFO, {"jobid": 1, "rule_name": "replicate", "log": [str(log)]})
        batch = job.replicates("replicates")
        next(batch), time.sleep(1.1), next(batch)
        while "replicate 25%" not in shown and select.select([screen], [], [], 10)[0]:
            shown += os.read(screen, 10**5).decode()
            assert len(shown) < 5000
        progress.close()
    assert "replicate 25%" in shown


def test_neither_a_touched_table_nor_a_dry_run_makes_results_stale(here):
    clinic(30_000).to_csv("cohort.csv", index=False)
    assert (here / "cohort.csv").stat().st_size > 2**20
    selcp("run", "study.yaml", SPLIT, cwd=here)
    (here / "cohort.csv").touch()
    for look in ("--dry-run", "--summary"):
        assert (
            "split.parquet"
            in selcp("run", "study.yaml", SPLIT, look, "--config", "seed=1", cwd=here).stdout
        )
    assert "Nothing to be done" in selcp("run", "study.yaml", SPLIT, cwd=here).stdout


@pytest.mark.parametrize("command", [["plan", "--share", "0.3"], ["run", "study.yaml", "-n"]])
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_leaves_early_gets_no_complaint(here, command, unbuffered):
    clinic().to_csv("cohort.csv", index=False)
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    done = subprocess.run(
        [BIN / "selcp", *command], stdout=writer, stderr=subprocess.PIPE, env=environment
    )
    assert done.stderr == b""
