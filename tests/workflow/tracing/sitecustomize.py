"""On the PYTHONPATH of a run, has each job record the modules that it loaded."""

import atexit
import json
import os
import sys
from pathlib import Path


def record():
    script = json.loads(sys.modules["__main__"].snakemake.params.step.stamp)["script"]
    loaded = [
        module.__file__
        for name, module in sys.modules.items()
        if name.startswith("selcp.") and name != "selcp.workflow"  # which changes no result
    ]
    Path(f"{os.getpid()}.trace").write_text(json.dumps([script, loaded]))


if ".snakemake/scripts/" in sys.orig_argv[-1]:
    atexit.register(record)
