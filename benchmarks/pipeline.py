"""The whole pipeline on a large simulated cohort: its time, and its hungriest job."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

STUDY = """
data: {path: cohort.csv, id: id, outcome: outcome, event: ill}
pca: {components: 2}
model: {kind: kde, bandwidth: 0.35}
replicates: {count: 0}
"""


def _write_cohort(rows: int, path: Path) -> None:
    rng = np.random.default_rng(0)
    ill = rng.random(rows) < 0.3
    frame = pd.DataFrame(np.round(rng.normal(size=(rows, 10)) + 0.6 * ill[:, None], 4)).add_prefix(
        "x"
    )
    frame.assign(id=np.arange(rows), outcome=np.where(ill, "ill", "well")).to_csv(path, index=False)


def run(rows: int) -> tuple[float, float, float]:
    """Seconds, the peak gigabytes of any one job, and the coverage of the selected."""
    with TemporaryDirectory() as folder:
        # In a process of its own, or the jobs would inherit this one's peak memory.
        subprocess.run([sys.executable, __file__, str(rows), f"{folder}/cohort.csv"], check=True)
        Path(folder, "large.yaml").write_text(STUDY)
        command = [
            str(Path(sys.executable).with_name("selcp")),
            "run",
            "large.yaml",
            "--cores",
            "1",
            "--quiet",
            "all",
        ]
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        assert process.returncode == 0, "the pipeline failed"
        coverage = pd.read_parquet(f"{folder}/results/large/tables/coverage.parquet")["coverage"][0]
    return seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024), coverage


if __name__ == "__main__":
    _write_cohort(int(sys.argv[1]), Path(sys.argv[2]))
