"""The commands as people run them, against the least that such a command could cost."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from rows import Row, faster, slower, timed

HERE, BIN = Path(__file__).parent, Path(sys.executable).parent
_DATA = (
    "data:\n  path: cohort.csv\n  id: id\n  features: [x0, x1, x2, x3, x4, x5, x6, "
    "x7, sex, smoker]\n"
)
LOGISTIC = _DATA + "  outcome: outcome\n  event: ill\n"
CLASSES = LOGISTIC + "pca: {}\nmodel: {kind: kde, bandwidth: 0.35}\nreplicates: {count: 0}"
TIMES = (
    _DATA + "  outcome: status\n  event: 1\n  time: days\n  horizon: 1000\nreplicates: {count: 0}"
)
ONE_RULE = 'rule one:\n    output: "done"\n    script: "one.py"\n'


def run(folder: Path, *command: object) -> float:
    """The peak gigabytes of any one process."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([BIN / str(command[0]), *map(str, command[1:])], cwd=folder, **quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, f"{command} failed"
    return usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def afresh(folder: Path, *command: object) -> float:
    for name in ("results", ".snakemake"):
        shutil.rmtree(folder / name, ignore_errors=True)
    return run(folder, *command)


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield Path(folder)


def simulate(folder: Path, rows: int, name: str = "cohort.csv", seed: int = 0) -> None:
    """In a process of its own, or the jobs would inherit this one's peak memory."""
    run(folder, "python", HERE / "cohorts.py", rows, name, seed)


def growth(title: str, study: str) -> Row:
    seconds, gigabytes = {}, {}
    with scratch() as folder:
        (folder / "large.yaml").write_text(study)
        for rows in (100_000, 1_000_000):
            simulate(folder, rows)
            started = time.perf_counter()
            gigabytes[rows] = afresh(folder, "selcp", "run", "large.yaml", "--cores", 1)
            seconds[rows] = time.perf_counter() - started
        table = pd.read_parquet(folder / "results/large/tables/coverage.parquet")
    coverage = table.query("method == 'selective' and group == 'selected'")["coverage"].iloc[0]
    small, large = gigabytes.values()
    return slower(
        f"A study of {title}, 1,000,000 x 10 against 100,000 x 10",
        *reversed(seconds.values()),
        12,
        f"coverage {coverage:.3f}; {large:.2f} GB against {small:.2f}, and the limit is 2",
        large < 2 and abs(coverage - 0.9) < 0.01,
    )


def clinic() -> Row:
    with scratch() as folder:
        table = HERE.parent / "examples/clinic.xlsx"
        run(
            folder,
            "selcp",
            "init",
            table,
            "--outcome",
            "Biopsy",
            "--event",
            "malignant",
            "-o",
            "clinic.yaml",
        )
        ours, _ = timed(partial(afresh, folder, "selcp", "run", "clinic.yaml", "--cores", 2))
        steps = len(list(folder.glob("results/clinic/logs/*")))
        (folder / "Snakefile").write_text(ONE_RULE)
        (folder / "one.py").write_text("open(snakemake.output[0], 'w').close()")
        floor, _ = timed(partial(afresh, folder, "snakemake", "--cores", 2, "--forceall"))
    work = "The clinic example with 200 replicates on two cores, against a one-rule Snakemake run"
    return slower(work, ours, floor, 6, f"{steps} jobs", True)


def predictions() -> Iterator[Row]:
    with scratch() as folder:
        simulate(folder, 3000)
        (folder / "study.yaml").write_text(LOGISTIC)
        run(folder, "selcp", "run", "study.yaml", "results/study/model")
        cases = [
            (12, "importing pandas and pyarrow", "import pandas, pyarrow", 2),
            (
                1_000_000,
                "pandas reading the CSV and writing Parquet",
                "import pandas; pandas.read_csv('new.csv').to_parquet('floor.parquet')",
                4,
            ),
        ]
        for rows, title, program, target in cases:
            simulate(folder, rows, "new.csv", 1)
            command = ["selcp", "predict", "results/study/model", "new.csv", "-o", "out.parquet"]
            command.append("--overwrite")
            ours, floor = (
                timed(partial(run, folder, *line), 5)[0]
                for line in (command, ["python", "-c", program])
            )
            scored = pd.read_parquet(folder / "out.parquet", columns=["risk"])["risk"].count()
            yield slower(
                f"`selcp predict` on {rows:,} patients, against {title}",
                ours,
                floor,
                target,
                f"{scored:,} scored",
                scored == rows,
            )


def two_cores() -> Row:
    seconds, tables = [], []
    with scratch() as folder:
        simulate(folder, 1500)
        (folder / "study.yaml").write_text(
            LOGISTIC + "model: {kind: sklearn, estimator: RandomForestClassifier}"
        )
        target = "results/study/replicates/summary.parquet"
        for cores in (2, 1):
            seconds.append(
                timed(
                    partial(afresh, folder, "selcp", "run", "study.yaml", target, "--cores", cores),
                    1,
                )[0]
            )
            tables.append(pd.read_parquet(folder / target))
    same = tables[0].equals(tables[1])
    return faster(
        "200 replicates of a forest on two cores, against one",
        *seconds,
        1.6,
        "identical" if same else "they differ",
        same,
    )
