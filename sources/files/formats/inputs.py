"""Opens the paths that a user names as byte streams: folders, archives and standard input."""

import gzip
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from lzma import LZMAError
from pathlib import Path, PurePath
from tempfile import mkstemp
from typing import IO, cast
from zipfile import BadZipFile, ZipFile

from ....schemas.errors import BadInput
from .workbooks import has_table, unpack_sheets

HEAD_BYTES = 1024 * 1024

# zipfile raises RuntimeError for a password or an unknown method, UnicodeError for a bad name.
_UNREADABLE = (OSError, EOFError, zlib.error, LZMAError, BadZipFile, RuntimeError, UnicodeError)
_ARCHIVE_DEPTH = 3
_LEAST_ROOM = 64 * 1024 * 1024
_ROOM_FACTOR = 200
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_IN_WORKBOOKS = {"[Content_Types].xml", "content.xml"}
_DATA_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson"),
    *(".parquet", ".pq", ".feather", ".arrow", ".gz", ".zip", ".xlsx", ".xls", ".ods"),
}
# What freqtrade keeps beside its results and candles, and that is neither.
_COMPANION = re.compile(
    r"\.meta\.json$|_config\.json$|_market_change\.feather$|^leverage_tiers"
    r"|-(mark|index|funding_rate)\.(feather|parquet|json)"
)
_BACKTEST_RESULT = re.compile(r'"strategy"\s*:\s*\{\s*"[^"]*"\s*:\s*\{')


@dataclass(frozen=True)
class Input:
    """Names one stream of data, which can be opened any number of times.

    `names` are its own file name and those of the archives around it, innermost first. `room`
    is the most bytes that it may unpack to, and `file` is where it lies, unless it is packed.
    """

    path: str
    names: tuple[str, ...]
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    room: int = _LEAST_ROOM
    file: Path | None = None
    is_sheet: bool = False

    @property
    def given(self) -> str:
        """Gives the path of the file itself, without the member or the sheet."""
        before, outer, _ = self.path.partition(f"{self.names[-1]}:" if self.names else "\0")
        return before + outer.removesuffix(":")

    def head(self, size: int = HEAD_BYTES) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def check_unpacked(self, size: int) -> None:
        if size > self.room:
            raise BadInput(
                f"it unpacks to more than {self.room >> 20:,} MiB, and a file may unpack to 64 MiB "
                f"or {_ROOM_FACTOR} times its size; if it is sound, unpack it or save it as CSV"
            )


@contextmanager
def readable(path: str) -> Iterator[None]:
    """Turns a failure to read into advice."""
    try:
        yield
    except FileNotFoundError:
        raise BadInput(f"{path}: there is no such file; check the path") from None
    except PermissionError:
        raise BadInput(f"{path}: you may not read this file; check its permissions") from None
    except _UNREADABLE as error:
        raise BadInput(
            f"{path}: cannot be read to its end ({error}); download or unpack it again"
        ) from None


class Inputs:
    """Finds the streams behind paths. `passed_over` names the files that it left out."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self.passed_over: list[str] = []

    def find(self, paths: Sequence[str | Path]) -> Iterator[Input]:
        for path in map(str, paths):
            with readable(path):
                found = [leaf for given in self._files(path) for leaf in self._unpacked(given)]
            if not found:
                raise BadInput(
                    f"{path}: holds no CSV, JSON, Parquet, Feather or spreadsheet file; name one"
                )
            yield from found

    def _files(self, given: str) -> Iterator[Input]:
        path = Path(given)
        if given == "-":
            yield self._spooled("-", sys.stdin.buffer)
        elif path.is_dir():
            for inner in sorted(path.rglob("*")):
                if not inner.is_dir() and self._is_data(inner.relative_to(path), str(inner)):
                    yield from self._files(str(inner))
        elif path.is_file():
            yield _on_disk(given, (path.name,), path)
        else:
            with path.open("rb") as pipe:
                yield self._spooled(given, pipe)

    def _spooled(self, label: str, pipe: IO[bytes]) -> Input:
        """A pipe can be read only once, and a table is read more often."""
        descriptor, copy = mkstemp(dir=self._scratch)
        with open(descriptor, "wb") as target:
            shutil.copyfileobj(pipe, target)
        return _on_disk(label, (), Path(copy))

    def _is_data(self, inner: PurePath, label: str) -> bool:
        if any(part.startswith((".", "~$", "__MACOSX")) for part in inner.parts):
            return False
        wanted = inner.suffix.lower() in _DATA_SUFFIXES and not _COMPANION.search(inner.name)
        if not wanted:
            self.passed_over.append(label)
        return wanted

    def _unpacked(self, source: Input, depth: int = 0) -> Iterator[Input]:
        with readable(source.path):
            magic = source.head(4)
            if magic.startswith(b"\x1f\x8b"):
                inner = [replace(source, open=partial(_gunzipped, source), file=None)]
                _check_size(source, _measure(inner[0]))
            elif magic == _OLD_EXCEL:
                inner = self._sheets(source)
            elif magic in (b"PK\x03\x04", b"PK\x05\x06"):
                inner = self._members(source)
            else:
                yield source
                return
        if depth == _ARCHIVE_DEPTH:
            raise BadInput(f"{source.path}: archives nest more than {depth} deep; unpack it")
        for member in inner:
            yield from self._unpacked(member, depth + 1)

    def _members(self, source: Input) -> list[Input]:
        with source.open() as packed, ZipFile(packed) as archive:
            names = sorted(name for name in archive.namelist() if not name.endswith("/"))
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        _check_size(source, total := sum(sizes.values()))
        if _IN_WORKBOOKS.intersection(names):
            return self._sheets(source)
        members = {
            name: Input(
                f"{source.path}:{name}",
                (PurePath(name).name, *source.names),
                partial(_unzipped, source, name),
                source.room * sizes[name] // max(total, 1),
            )
            for name in names
        }
        # freqtrade packs its result with settings, code and pickles, none of which is opened.
        results = [
            member
            for name, member in members.items()
            if name.endswith(".json")
            and "/" not in name
            and is_backtest_result(member.head().decode(errors="replace"))
        ]
        if results and any(name.endswith("_config.json") for name in names):
            return results
        return [
            member for name, member in members.items() if self._is_data(PurePath(name), member.path)
        ]

    def _sheets(self, source: Input) -> list[Input]:
        """Of several sheets, gives those that hold a table, or else the first."""
        with source.open() as workbook:
            sheets = unpack_sheets(source.path, workbook, self._scratch, source.room)
        if not sheets:
            raise BadInput(f"{source.path}: its sheets are empty; export it again")
        wanted = [name for name in sheets if has_table(sheets[name])] or list(sheets)[:1]
        self.passed_over += [f"{source.path}:{name}" for name in sheets if name not in wanted]
        found = []
        for name in wanted:
            # Sheets may be named for their symbols, as files are.
            names = (f"{name}.csv",) * (len(wanted) > 1) + source.names
            label = f"{source.path}:{name}" if len(sheets) > 1 else source.path
            found.append(replace(_on_disk(label, names, sheets[name]), is_sheet=True))
        return found


def _on_disk(label: str, names: tuple[str, ...], file: Path) -> Input:
    room = max(_LEAST_ROOM, _ROOM_FACTOR * file.stat().st_size)
    return Input(label, names, lambda: file.open("rb"), room, file)


def _measure(source: Input) -> int:
    """Unpacks no further than the limit. gzip's own note of its size cannot be trusted."""
    with source.open() as stream:
        return stream.seek(source.room + 1)


def _check_size(source: Input, size: int) -> None:
    try:
        source.check_unpacked(size)
    except BadInput as error:
        raise BadInput(f"{source.path}: {error}") from None


def is_backtest_result(head: str) -> bool:
    return head.startswith("{") and bool(_BACKTEST_RESULT.search(head)) and '"trades"' in head


@contextmanager
def _gunzipped(source: Input) -> Iterator[IO[bytes]]:
    with source.open() as packed, gzip.GzipFile(fileobj=packed) as stream:
        yield cast(IO[bytes], stream)


@contextmanager
def _unzipped(source: Input, name: str) -> Iterator[IO[bytes]]:
    """Opens the archive anew each time, since years of daily ones would use up the open files."""
    with source.open() as packed, ZipFile(packed) as archive, archive.open(name) as stream:
        yield stream
