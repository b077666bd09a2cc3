"""Which encoding a text file has."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import webencodings  # type: ignore[import-untyped]
from chardetng_py import detect  # type: ignore[import-untyped]

from selcp.files.marks import UNDECODED

# Bad bytes are marked and not refused, since their column may go unused.
MARK_ERRORS = "selcp.mark"
codecs.register_error(MARK_ERRORS, lambda error: (UNDECODED, getattr(error, "end", 0)))
_SAMPLE_BYTES = 2**17


def encoding_of(path: Path, wanted: Sequence[str]) -> str:
    """Python's name for it. A byte-order mark overrules the detector."""
    with path.open("rb") as stream:
        start = stream.read(4)
        stream.seek(0)
        sample = _lines_beyond_ascii(stream)
    # A few words of Chinese pass for Cyrillic, unless the detector is told what to expect.
    chinese = re.findall("[\u4e00-\u9fff]+", " ".join(wanted))
    country = b"cn" if any(word.encode("gb18030") in sample for word in chinese) else None
    guess = detect(sample, tld=country, allow_utf8=True)
    _, encoding = webencodings.decode(start, webencodings.Encoding(guess, codecs.lookup(guess)))
    return str(encoding.codec_info.name)


def _lines_beyond_ascii(stream: BinaryIO) -> bytes:
    """The first of them. The detector is slow, and other lines tell it nothing."""
    sample = b""
    while len(sample) < _SAMPLE_BYTES and (block := stream.read(_SAMPLE_BYTES) + stream.readline()):
        if not block.isascii():
            sample += b"".join(line for line in block.splitlines(True) if not line.isascii())
    return sample
