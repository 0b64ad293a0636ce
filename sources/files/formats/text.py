"""Reads a stream as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from json import detect_encoding

from ....schemas import limits
from ....schemas.errors import BadInput
from ..summary import BadLine
from .inputs import Input


@contextmanager
def open_text(source: Input) -> Iterator[TextIOWrapper]:
    """A byte that is no text becomes a lone surrogate, which a title may hold and no fact does."""
    encoding = detect_encoding(source.head(4))  # UTF-8, 16 or 32, with or without a mark
    with source.open() as stream, TextIOWrapper(stream, encoding, "surrogateescape") as text:
        yield text


def whole_text(source: Input, most_chars: int, refusal: str) -> str:
    with open_text(source) as stream:
        text = stream.read(most_chars + 1)
    if len(text) > most_chars:
        raise BadInput(refusal)
    return text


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
