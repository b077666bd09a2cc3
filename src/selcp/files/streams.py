"""Printing to a reader that may leave early, as `head` does."""

import os
import sys
from contextlib import suppress
from typing import TextIO


def finish_printing(last_words: str = "", stream: TextIO | None = None) -> None:
    """If the reader has gone, the rest is dropped, where Python would complain at exit."""
    stream = stream or sys.stdout
    with suppress(BrokenPipeError):
        stream.write(last_words)
        stream.flush()
        return
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
