"""Why a job failed when it could not say so itself: its exit status or signal."""

import logging
import re
import signal

_ENDING = re.compile(r"exit status (\d+)|died with <Signals\.\w+: (\d+)>")
_LIKELY_CAUSES = {
    signal.SIGKILL: "the system sends that when memory runs out, so try fewer --cores",
    signal.SIGTERM: "it was told to stop, as at a time limit; run the same command again",
    signal.SIGXCPU: "it reached a limit on processor time; raise that, and run again",
}
_CRASH = "run the same command again, and please report it if it recurs"


class Endings(logging.Handler):
    """Snakemake gives a job's status only in the text of its log."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.causes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if ending := _ENDING.search(record.getMessage()):
            script = re.search(r"\.(\w+)\.py", record.getMessage()[: ending.start()][-200:])
            status = int(ending[1]) if ending[1] else 128 + int(ending[2])
            self.causes.append(f"{f'the step {script[1]}' if script else 'a job'} {_how(status)}")


def _how(status: int) -> str:
    if status - 128 not in list(signal.Signals):  # a shell reports a signal as 128 plus its number
        return f"ended with exit status {status}; see the log"
    sent = signal.Signals(status - 128)
    return f"was ended by {sent.name}; {_LIKELY_CAUSES.get(sent, _CRASH)}"
