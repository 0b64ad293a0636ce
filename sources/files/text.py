"""Turns bytes into lines of text, in the encodings that exports come in."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper

from ...schemas import limits
from ...schemas.errors import BadInput
from .inputs import Input
from .summary import BadLine

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UNDECODED = "\udc80"

codecs.register_error("hotstove.mark", lambda error: (_UNDECODED, error.end))


def _encoding_of(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 3 and min(even, odd) < len(head) / 20:
        return "utf-16-le" if odd > even else "utf-16-be"
    if b"\0" in head:
        raise BadInput(
            "this is not text, a spreadsheet, Parquet, Feather, gzip or zip; export the data as CSV"
        )
    return "utf-8"


@contextmanager
def open_text(source: Input) -> Iterator[TextIOWrapper]:
    """Any line ending reads as a newline. Bytes that are no text are marked: see `is_damaged`."""
    encoding = _encoding_of(source.head(400))
    with source.open() as stream, TextIOWrapper(stream, encoding, "hotstove.mark") as text:
        yield text


def is_damaged(text: str) -> bool:
    return _UNDECODED in text


def numbered_lines(source: Input) -> Iterator[tuple[int, str]]:
    with open_text(source) as text:
        number = 0
        while line := text.readline(limits.LINE_BYTES + 2):
            number += 1
            if len(line) > limits.LINE_BYTES // 4 and _size(line) > limits.LINE_BYTES:
                raise BadLine(number, "a line may take 1 MiB and this one is longer; split it")
            # Files that were joined end to end have a byte-order mark at each seam.
            yield number, line.lstrip("\ufeff")


def _size(line: str) -> int:
    return len(line.rstrip("\n").encode(errors="replace"))
