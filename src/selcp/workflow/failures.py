"""Why a run failed: as its jobs said, or else as the log shows."""

import re
import signal
from pathlib import Path

from selcp.workflow.job import FAILURES

# As Python words a failed command, and then as Snakemake heads a failed job.
_ENDING = re.compile(
    r"(?s)(?:died with <Signals\.\w+: (\d+)>|non-zero exit status (\d+)).*?Error in rule (\w+)"
)
_LIKELY_CAUSES = {
    signal.SIGKILL: "the system sends that when memory runs out, so try fewer --cores",
    signal.SIGTERM: "it was told to stop, as at a time limit; run the same command again",
    signal.SIGXCPU: "it reached a limit on processor time; raise that, and run again",
}
_CRASH = "run the same command again, and please report it if it recurs"
_STOPPED = "a job failed, and left no exit status; see the log, and run the command again"


def causes(logs: list[str]) -> list[str]:
    stated = filter(None, (path.read_text("utf-8") for path in sorted(FAILURES.glob("*"))))
    logged = (
        f"the step {step} {_how(int(status) if status else 128 + int(number))}"
        for log in logs
        for number, status, step in _ENDING.findall(Path(log).read_text("utf-8", "replace"))
    )
    return list(dict.fromkeys(list(stated) or list(logged) or [_STOPPED]))


def _how(status: int) -> str:
    if status - 128 not in list(signal.Signals):  # a shell reports a signal as 128 plus its number
        return f"ended with exit status {status}; see the log"
    sent = signal.Signals(status - 128)
    return f"was ended by {sent.name}; {_LIKELY_CAUSES.get(sent, _CRASH)}"
