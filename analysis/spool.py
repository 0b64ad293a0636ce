"""Copies a desk's facts to disk, where they stand still and any process can read them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import fastavro

from ..schemas.base import Fact
from ..schemas.codec import decode_fact, encode
from ..schemas.errors import HotstoveError


@dataclass(frozen=True)
class Spool:
    path: Path
    count: int

    def __iter__(self) -> Iterator[Fact]:
        with self.path.open("rb") as file:
            yield from map(decode_fact, fastavro.reader(file))  # type: ignore[arg-type]


@contextmanager
def spooled(facts: Iterable[Fact]) -> Iterator[Spool]:
    with TemporaryDirectory(prefix="hotstove-") as folder:
        path, written = Path(folder, "facts"), count()
        try:
            with path.open("wb") as file:
                payloads = (encode(fact) for fact, _ in zip(facts, written, strict=False))
                fastavro.writer(file, "bytes", payloads)
        except OSError as error:
            raise HotstoveError(
                f"cannot copy the facts to {folder}: {error.strerror}; "
                "free some space there, or point TMPDIR at another folder"
            ) from None
        yield Spool(path, next(written))
