"""Which encoding a text file has, and when a guess rests on too little."""

import codecs
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import webencodings  # type: ignore[import-untyped]
from chardetng_py import detect  # type: ignore[import-untyped]

from selcp.reading.marks import UNDECODED
from selcp.reading.options import Reading

# Bad bytes are marked and not refused, since their column may go unused.
MARK_ERRORS = "selcp.mark"
codecs.register_error(MARK_ERRORS, lambda error: (UNDECODED, getattr(error, "end", 0)))
_SAMPLE_BYTES = 2**17
# On fewer different words than this, the detector often takes one alphabet for another.
_ENOUGH_WORDS = 15
_NEVER_MISTAKEN = ("utf-8", "cp932", "big5hkscs", "gb18030")


class Encoding(NamedTuple):
    """`name` is Python's. A word of another alphabet can't be trusted if it `is_doubtful`."""

    name: str
    is_doubtful: bool = False


def codec_of(label: str) -> codecs.CodecInfo:
    """As browsers take it: `shift_jis` is Windows' larger set, and `latin1` is cp1252."""
    known = webencodings.lookup(label) or webencodings.lookup(codecs.lookup(label).name)
    return known.codec_info if known else codecs.lookup(label)


def encoding_of(path: Path, wanted: Sequence[str], options: Reading) -> Encoding:
    """A byte-order mark comes first, then a declared encoding, the model's own, and a guess."""
    with path.open("rb") as stream:
        start = stream.read(4)
        stream.seek(0)
        chosen = (
            Encoding(codec_of(options.encoding).name)
            if options.encoding
            else _likeliest(_lines_beyond_ascii(stream), wanted, options)
        )
    fallback = webencodings.Encoding(chosen.name, codecs.lookup(chosen.name))
    marked = webencodings.decode(start, fallback)[1]
    if marked is fallback or chosen.name.startswith("utf-32"):
        return chosen
    return Encoding(marked.codec_info.name)


def _likeliest(sample: bytes, wanted: Sequence[str], options: Reading) -> Encoding:
    """The words that the table should hold decide between the model's encoding and the guess."""
    words = {word.casefold() for word in (*wanted, *options.expected_words) if not word.isascii()}

    def found(name: str) -> int:
        text = sample.decode(name, MARK_ERRORS).casefold()
        return sum(word in text for word in words)

    guess, usual = codec_of(detect(sample, allow_utf8=True)).name, options.usual_encoding
    usual = usual and codec_of(usual).name
    candidates = [guess, "gb18030"] if _fits(sample, "gb18030") else [guess]
    if usual and _fits(sample, usual):
        # Hardly anything else is valid UTF-8, so there it takes a word to overrule the guess.
        candidates.insert(1 if guess == "utf-8" else 0, usual)
    name = max(candidates, key=found)
    if name in (usual, *_NEVER_MISTAKEN) or found(name):
        return Encoding(name)
    return Encoding(name, len(set(re.findall(rb"[\x80-\xff]+", sample))) < _ENOUGH_WORDS)


def _fits(sample: bytes, name: str) -> bool:
    """Nearly any bytes are valid UTF-16, which must show itself by its mark."""
    return not name.startswith("utf-16") and UNDECODED not in sample.decode(name, MARK_ERRORS)


def first_foreign(texts: Iterable[str]) -> str | None:
    """A text with no plain letter to go by. In `männlich`, a wrong guess costs an accent."""
    others = (text for text in texts if not text.isascii() and not re.search("[A-Za-z]", text))
    return next((text for text in others if any(map(str.isalpha, text))), None)


def _lines_beyond_ascii(stream: BinaryIO) -> bytes:
    """The first of them. The detector is slow, and other lines tell it nothing."""
    sample = b""
    while len(sample) < _SAMPLE_BYTES and (block := stream.read(_SAMPLE_BYTES) + stream.readline()):
        if not block.isascii():
            sample += b"".join(line for line in block.splitlines(True) if not line.isascii())
    return sample
