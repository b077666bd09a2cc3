"""Whatever stops a run, the same command then gives the results of a clean run."""

import os
import resource
import signal
import subprocess
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from helpers import BIN, last_line, selcp, settings, tables_in, write_study

from selcp import limits, load

pytestmark = pytest.mark.faults
RUN = ["run", "--cores", "1", "--config", "replicates={count: 60, batch_size: 30}", "also_run=[]"]


def outcome(folder):
    results = folder / "results/wisconsin"
    load(results / "model")
    assert not list(results.rglob(".partial-*"))
    return tables_in(results), (results / "report.html").read_text()


@pytest.fixture(scope="module")
def clean_run(tmp_path_factory):
    selcp(*RUN, cwd=(folder := tmp_path_factory.mktemp("clean")))
    return outcome(folder)


def start(folder, command=RUN, pause_at=None):
    env = dict(os.environ)
    if pause_at:
        paths = [str(Path(__file__).with_name("pausing")), env.get("PYTHONPATH", "")]
        env |= {"PAUSE_AT": pause_at, "PYTHONPATH": os.pathsep.join(filter(None, paths))}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(
        [BIN / "selcp", *command], cwd=folder, env=env, start_new_session=True, **quiet
    )


def await_file(run, folder, pattern):
    while True:
        with suppress(FileNotFoundError):  # a folder can be renamed while it is searched
            if any(folder.glob(pattern)):
                return
        assert run.poll() is None, f"the run ended before {pattern} appeared"
        time.sleep(0.02)


MOMENTS = [
    ".settings/*",
    "source/table.data",
    ".partial-*clean.parquet",
    "split.parquet",
    ".partial-*scores.parquet",
    ".partial-*predictions.parquet",
    ".partial-*model/*",
    "replicates/batches/*-000030.parquet",
    "tables/coverage.csv",
    ".partial-*figures/*.svg",
]


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_killed_run_is_finished_by_the_same_command(clean_run, tmp_path, moment):
    run = start(tmp_path, pause_at=moment)
    await_file(run, tmp_path / "results/wisconsin", moment)
    os.killpg(run.pid, signal.SIGKILL)
    assert run.wait() == -signal.SIGKILL
    for path in tmp_path.glob("results/wisconsin/[!.]*.parquet"):
        pd.read_parquet(path)
    selcp(*RUN, cwd=tmp_path)
    assert outcome(tmp_path) == clean_run


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_save_leaves_the_last_model(tmp_path, sent):
    results, target = tmp_path / "results/wisconsin", ["run", "results/wisconsin/model", *RUN[1:]]
    selcp(*target, cwd=tmp_path)
    run = start(tmp_path, [*target, "conformal={alpha: 0.2}"], ".partial-*model/*")
    await_file(run, results, ".partial-*model/*")
    os.killpg(run.pid, sent)
    assert run.wait()
    assert load(results / "model").model.policy.conformal.alpha == 0.1
    assert sent == signal.SIGKILL or not list(results.rglob(".partial-*"))
    assert (
        "Nothing to be done"
        in selcp("run", "results/wisconsin/split.parquet", *RUN[1:], cwd=tmp_path).stdout
    )
    assert not list(results.rglob(".partial-*"))
    selcp(*target, "conformal={alpha: 0.2}", cwd=tmp_path)
    assert load(results / "model").model.policy.conformal.alpha == 0.2


def test_a_job_that_outlives_its_run_cannot_leave_a_stale_result(tmp_path):
    run = start(tmp_path)
    await_file(run, tmp_path / "results/wisconsin", ".partial-*figures")
    os.killpg(run.pid, signal.SIGSTOP)
    run.kill()
    run.wait()
    selcp(*RUN, "report={patients: false}", "--until", "split", cwd=tmp_path)
    with suppress(ProcessLookupError):
        os.killpg(run.pid, signal.SIGCONT)
    deadline = time.monotonic() + 60
    while not list(tmp_path.glob("results/.failures/*")) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert list(tmp_path.glob("results/.failures/*"))
    assert not (tmp_path / "results/wisconsin/figures").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
@pytest.mark.parametrize("size", ["200k", "1300k"])
def test_a_full_disk_is_named_and_survived(clean_run, tmp_path, size):
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", tmp_path], check=True)
    try:
        done = selcp(*RUN, cwd=tmp_path, check=False)
        assert done.returncode
        assert "the disk is full" in last_line(done), done.stdout[-2000:]
        subprocess.run(["mount", "-o", "remount,size=50m", tmp_path], check=True)
        selcp(*RUN, cwd=tmp_path)
        assert outcome(tmp_path) == clean_run
    finally:
        subprocess.run(["umount", "-l", tmp_path], check=True)


def test_a_second_run_in_the_folder_is_refused_and_harms_nothing(clean_run, tmp_path):
    first = start(tmp_path)
    await_file(first, tmp_path / "results/wisconsin", "clean.parquet")
    second = selcp(*RUN, "seed=1", cwd=tmp_path, check=False)
    assert "another run is using this folder" in last_line(second)
    assert first.wait() == 0
    assert outcome(tmp_path) == clean_run


def too_many_rows(folder):
    (folder / "cohort.csv").write_text(
        "id,age,marker,sex,outcome\n" + "1,2,3,m,ill\n" * (limits.ROWS + 1)
    )
    return {}


def too_many_columns(folder):
    extra = "".join(f",x{number}" for number in range(20 * limits.COLUMNS))
    (folder / "cohort.csv").write_text(
        f"id,age,marker,sex,outcome{extra}\n" + f"1,2,3,m,ill{extra}\n" * 200
    )
    return {}


def too_many_classes(folder):
    rows = "".join(f"{number},2,3,m,c{number}\n" for number in range(200_000))
    (folder / "cohort.csv").write_text("id,age,marker,sex,outcome\n" + rows)
    return {}


def too_large_unpacked(folder):
    with (
        zipfile.ZipFile(
            folder / "cohort.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
        archive.open("cohort.csv", "w", force_zip64=True) as member,
    ):
        for _ in range(limits.UNPACKED_BYTES // 10**7 + 1):
            member.write(bytes(10**7))
    return {"path": "cohort.zip", "member": "cohort.csv"}


@pytest.mark.parametrize(
    "write", [too_many_rows, too_many_columns, too_many_classes, too_large_unpacked]
)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path, write):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    write_study(tmp_path, settings(data=write(tmp_path)))
    done = selcp("run", "study.yaml", cwd=tmp_path, check=False, preexec_fn=cap)
    assert "is past the limit" in last_line(done)


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("os.abort()", "the step clean was ended by SIGABRT"),
        ("os.kill(os.getpid(), 9)", "the step clean was ended by SIGKILL; the system sends"),
        ("os._exit(7)", "the step clean ended with exit status 7"),
    ],
)
def test_a_job_that_dies_is_named_with_its_status(tmp_path, ending, message):
    (tmp_path / "sitecustomize.py").write_text(
        f"import os, sys\nif sys.orig_argv[-1].endswith('.clean.py'): {ending}"
    )
    paths = os.pathsep.join([str(tmp_path), os.getenv("PYTHONPATH", "")])
    done = selcp(*RUN, cwd=tmp_path, check=False, env=os.environ | {"PYTHONPATH": paths})
    assert message in last_line(done)


def test_jobs_that_read_parquet_under_load_all_exit_cleanly(tmp_path):
    pd.DataFrame({"x": range(700), "y": "text"}).to_parquet(tmp_path / "table.parquet")
    program = "from selcp.files.parquet import *; read_parquet(Path('table.parquet'))"
    with ThreadPoolExecutor(4) as pool:
        jobs = [[BIN / "python", "-c", program]] * 60
        assert set(pool.map(lambda job: subprocess.call(job, cwd=tmp_path), jobs)) == {0}
