"""Holds a job while the files of `PAUSE_AT` exist: some last too briefly for a test to see them."""

import os
import sys
import time
from pathlib import Path

paused = []


def pause(event, arguments):
    is_job = ".snakemake/scripts" in sys.orig_argv[-1]
    if is_job and not paused and event in ("open", "os.rename"):
        paused.extend(Path("results/wisconsin").glob(os.environ["PAUSE_AT"]))
        if paused:
            time.sleep(30)


sys.addaudithook(pause)
