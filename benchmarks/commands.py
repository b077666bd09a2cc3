"""The commands as people run them, against the least that such a command could cost."""

import math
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
WITH_WARD = LOGISTIC.replace("smoker]", "smoker, ward]")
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


def simulate(folder: Path, rows: int, kind: str = "labelled") -> None:
    """In a process of its own, or the jobs would inherit this one's peak memory."""
    name, seed = ("cohort.csv", 0) if kind.startswith("labelled") else ("new.csv", 1)
    run(folder, "python", HERE / "cohorts.py", kind, rows, name, seed)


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


def wide_category() -> Iterator[Row]:
    with scratch() as folder:
        simulate(folder, 500_000, "labelled-150")
        for title, model in {"": "{}", " and `shape: auto`": "{shape: auto}"}.items():
            study = WITH_WARD + f"replicates: {{count: 0}}\nmodel: {model}"
            (folder / "study.yaml").write_text(study)
            seconds, size = timed(
                partial(afresh, folder, "selcp", "run", "study.yaml", "--cores", 1), 1
            )
            work = f"A study of 500,000 rows with a category of 150 levels{title}"
            yield Row(work, seconds, math.nan, f"{size:.2f} GB", "under 1.2 GB", "–", size < 1.2)


def many_sites() -> Iterator[Row]:
    """Both have the 27 sites from which a study also tries `holds_at: new_site`."""
    for rows in (20_000, 200_000):
        seconds, areas = [], []
        with scratch() as folder:
            (folder / "study.yaml").write_text(LOGISTIC + "  site: ward\nreplicates: {count: 0}")
            for sites in (400, 40):
                simulate(folder, rows, f"labelled-{sites}")
                before = os.times()
                afresh(folder, "selcp", "run", "study.yaml", "--cores", 1)
                seconds.append(sum(os.times()[2:4]) - sum(before[2:4]))
                pooled = pd.read_parquet(folder / "results/study/tables/pooled.parquet")
                areas.append(pooled.set_index("measure").loc["AUROC", "value"])
        work = f"A study of {rows:,} patients at 400 sites, against 40 sites, in CPU time"
        agreement = "pooled AUROC {:.3f} against {:.3f}".format(*areas)
        yield slower(work, *seconds, 1.2, agreement, abs(areas[0] - areas[1]) < 0.03)


def draft_clinic(folder: Path) -> None:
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


def clinic() -> Row:
    with scratch() as folder:
        draft_clinic(folder)
        ours, _ = timed(partial(afresh, folder, "selcp", "run", "clinic.yaml", "--cores", 2))
        steps = len(list(folder.glob("results/clinic/logs/*")))
        (folder / "Snakefile").write_text(ONE_RULE)
        (folder / "one.py").write_text("open(snakemake.output[0], 'w').close()")
        floor, _ = timed(partial(afresh, folder, "snakemake", "--cores", 2, "--forceall"))
    work = "The drafted clinic study on two cores, against a one-rule Snakemake run"
    return slower(work, ours, floor, 9, f"{steps} jobs", True)


def predicting(folder: Path, output: str, repeats: int = 3) -> float:
    (model,) = folder.glob("results/*/model")
    return timed(
        partial(run, folder, "selcp", "predict", model, "new.csv", "-o", output, "--overwrite"),
        repeats,
    )[0]


def predictions() -> Row:
    with scratch() as folder:
        draft_clinic(folder)
        run(folder, "selcp", "run", "clinic.yaml", "results/clinic/model")
        simulate(folder, 12, "clinic")
        ours = predicting(folder, "out.parquet", 5)
        floor, _ = timed(partial(run, folder, "python", "-c", "import pandas, pyarrow"), 5)
        scored = pd.read_parquet(folder / "out.parquet", columns=["risk"])["risk"].count()
        whole = len(pd.read_csv(folder / "new.csv").dropna())
    work = "`selcp predict` on 12 of the clinic's patients, against importing pandas and pyarrow"
    return slower(work, ours, floor, 2, f"{scored:,} scored", scored == whole)


def exports() -> Iterator[Row]:
    with scratch() as folder:
        simulate(folder, 3000, "labelled-30")
        (folder / "study.yaml").write_text(WITH_WARD)
        run(folder, "selcp", "run", "study.yaml", "results/study/model")
        simulate(folder, 300_000, "new-30")
        ours, floor = predicting(folder, "out.csv"), predicting(folder, "out.parquet")
        written = pd.read_csv(folder / "out.csv", usecols=["risk"], float_precision="round_trip")
        same = written["risk"].equals(pd.read_parquet(folder / "out.parquet")["risk"])
        work = "`selcp predict` on 300,000 patients to CSV, against Parquet"
        yield slower(work, ours, floor, 1.5, "equal risks" if same else "they differ", same)
        simulate(folder, 50_000, "new-30")
        ours, _ = predicting(folder, "out.xlsx", 1), predicting(folder, "out.parquet", 1)
        program = (
            "import pandas; pandas.read_parquet('out.parquet').to_excel('peer.xlsx', index=False)"
        )
        peer, _ = timed(partial(run, folder, "python", "-c", program), 1)
        work = "`selcp predict` on 50,000 patients to Excel, against pandas writing the same table"
        yield slower(work, ours, peer, 1, "–", True)


def gaps() -> Row:
    with scratch() as folder:
        simulate(folder, 3000, "labelled-30")
        (folder / "study.yaml").write_text(WITH_WARD + "  missing: impute\nmodel: {shape: auto}")
        run(folder, "selcp", "run", "study.yaml", "results/study/model")
        simulate(folder, 300_000, "new-30")
        complete = predicting(folder, "out.parquet")
        simulate(folder, 300_000, "new-gaps")
        ours = predicting(folder, "out.parquet")
        scored = pd.read_parquet(folder / "out.parquet").query("unknown != ''")["risk"].count()
    work = "`selcp predict` on 300,000 patients who each lack one to three values, against none"
    return slower(work, ours, complete, 2, f"{scored:,} imputed", scored == 300_000)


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
