"""Which encoding a text file has."""

import codecs
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import webencodings  # type: ignore[import-untyped]
from chardetng_py import EncodingDetector  # type: ignore[import-untyped]

from selcp.files.marks import UNDECODED

# Bad bytes are marked and not refused, since their column may go unused.
MARK_ERRORS = "selcp.mark"
codecs.register_error(MARK_ERRORS, lambda error: (UNDECODED, getattr(error, "end", 0)))


def encoding_of(path: Path, wanted: Sequence[str]) -> str:
    """Python's name for it. A byte-order mark overrules the detector."""
    detector = EncodingDetector()
    with path.open("rb") as stream:
        for block in iter(partial(stream.read, 2**18), b""):
            if detector.feed(block, last=False):  # it has met more than ASCII, and is slow there
                break
        following = stream.read(2**16)
        detector.feed(following, last=not stream.read(1))
        stream.seek(0)
        start = stream.read(4)
    # A few words of Chinese pass for Cyrillic, unless the detector is told what to expect.
    country = b"cn" if re.search("[\u4e00-\u9fff]", "".join(wanted)) else None
    guess = detector.guess(tld=country, allow_utf8=True)
    _, encoding = webencodings.decode(start, webencodings.Encoding(guess, codecs.lookup(guess)))
    return str(encoding.codec_info.name)
