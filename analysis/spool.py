"""A copy of a desk's facts on disk: it stays as it is on a live desk, and any process reads it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ..schemas.base import Fact
from ..schemas.codec import decode_fact, encode
from ..schemas.errors import HotstoveError

_LENGTH_BYTES = 4


@dataclass(frozen=True)
class Spool:
    path: Path
    count: int

    def __iter__(self) -> Iterator[Fact]:
        with self.path.open("rb") as file:
            for _ in range(self.count):
                yield decode_fact(file.read(int.from_bytes(file.read(_LENGTH_BYTES))))


@contextmanager
def spooled(facts: Iterable[Fact]) -> Iterator[Spool]:
    with TemporaryDirectory(prefix="hotstove-") as folder:
        path, count = Path(folder, "facts"), 0
        try:
            with path.open("wb") as file:
                for fact in facts:
                    payload = encode(fact)
                    file.write(len(payload).to_bytes(_LENGTH_BYTES) + payload)
                    count += 1
        except OSError as error:
            raise HotstoveError(
                f"cannot copy the facts to {folder}: {error.strerror}; "
                "free some space there, or point TMPDIR at another folder"
            ) from None
        yield Spool(path, count)
