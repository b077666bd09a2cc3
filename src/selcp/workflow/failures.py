"""Why a job failed when it could not say so itself: its exit status or signal."""

import logging
import signal
import sys
from subprocess import CalledProcessError

from snakemake_interface_logger_plugins.common import LogEvent

_LIKELY_CAUSES = {
    signal.SIGKILL: "the system sends that when memory runs out, so try fewer --cores",
    signal.SIGTERM: "it was told to stop, as at a time limit; run the same command again",
    signal.SIGXCPU: "it reached a limit on processor time; raise that, and run again",
}
_CRASH = "run the same command again, and please report it if it recurs"


class Endings(logging.Handler):
    """Snakemake logs a job's failure while it handles the exception that holds the status."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.causes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        error = sys.exception()
        while error and not isinstance(error, CalledProcessError):
            error = error.__context__
        if getattr(record, "event", None) == LogEvent.JOB_ERROR and isinstance(
            error, CalledProcessError
        ):
            status = error.returncode if error.returncode > 0 else 128 - error.returncode
            self.causes.append(f"the step {vars(record)['rule_name']} {_how(status)}")


def _how(status: int) -> str:
    if status - 128 not in list(signal.Signals):  # a shell reports a signal as 128 plus its number
        return f"ended with exit status {status}; see the log"
    sent = signal.Signals(status - 128)
    return f"was ended by {sent.name}; {_LIKELY_CAUSES.get(sent, _CRASH)}"
