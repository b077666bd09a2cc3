"""On the PYTHONPATH of a run, has each job record the code that it loaded and called."""

import atexit
import os
import pickle
import sys
from pathlib import Path


def record(called):
    sys.settrace(None)
    step = sys.modules["__main__"].snakemake.params.step
    loaded = [module.__file__ for name, module in sys.modules.items() if name.startswith("selcp")]
    functions = {(code.co_filename, code.co_qualname) for code in called}
    Path(f"{os.getpid()}.trace").write_bytes(pickle.dumps((step, loaded, functions)))


if ".snakemake/scripts/" in sys.orig_argv[-1]:
    atexit.register(record, called := set())
    sys.settrace(lambda frame, *_: called.add(frame.f_code))
