"""Copies a desk's facts to disk, where they stand still and any process can read them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import fastavro

from ..schemas.base import Fact
from ..schemas.codec import decode_fact, encode, kind_of
from ..schemas.errors import HotstoveError


class Facts(Protocol):
    """Gives the same facts each time that it is read, or quickly those of one kind."""

    def __iter__(self) -> Iterator[Fact]: ...

    def __len__(self) -> int: ...

    def of_kind(self, kind: str) -> Iterator[Fact]: ...


@dataclass(frozen=True)
class Spool:
    path: Path
    count: int
    kinds: frozenset[str]

    def __iter__(self) -> Iterator[Fact]:
        return map(decode_fact, self._payloads())

    def __len__(self) -> int:
        return self.count

    def of_kind(self, kind: str) -> Iterator[Fact]:
        if kind not in self.kinds:
            return iter(())
        return (decode_fact(each) for each in self._payloads() if kind_of(each) == kind)

    def _payloads(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from fastavro.reader(file)  # type: ignore[misc]


@contextmanager
def spooled(facts: Iterable[Fact]) -> Iterator[Spool]:
    with TemporaryDirectory(prefix="hotstove-") as folder:
        path, written = Path(folder, "facts"), Counter[str]()

        def encoded(fact: Fact) -> bytes:
            written[fact.kind] += 1
            return encode(fact)

        try:
            with path.open("wb") as file:
                fastavro.writer(file, "bytes", map(encoded, facts))
        except OSError as error:
            raise HotstoveError(
                f"cannot copy the facts to {folder}: {error.strerror}; "
                "free some space there, or point TMPDIR at another folder"
            ) from None
        yield Spool(path, written.total(), frozenset(written))
