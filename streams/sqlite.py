"""The embedded log: one SQLite file in WAL mode, open to any number of processes at once."""

import fcntl
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..schemas.errors import HotstoveError, Unavailable
from .log import CACHES, TOPICS, Log, Page, Partition, Record, Shard

_FORMAT = 1
_BUSY_TIMEOUT_S = 60.0
_POLL_S = 0.01  # how soon another process's write is seen; our own are seen at once
_PAGE_RECORDS = 2000
_PAGE_BYTES = 4 * 1024 * 1024


class SqliteLog(Log):
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self._worker_lock = self.path.with_name(self.path.name + ".worker")
        # Two connections, so that nobody's read waits for a sync to the disk.
        self._writing = threading.Lock()
        self._reading = threading.Lock()
        self._written = threading.Condition()
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._writer = self._connect()
            self._prepare()
            self._reader = self._connect()

    def partitions(self) -> list[Partition]:
        with self._explained(), self._reading:
            return [name for (name,) in self._reader.execute("SELECT name FROM desks ORDER BY 1")]

    def partition_of(self, desk: str) -> Partition:
        return desk

    def write(self, shard: Shard, messages: Sequence[tuple[str, bytes]]) -> list[int]:
        if not messages:
            return []
        topic, desk = shard
        with self._explained(), self._writing, self._writer as db:
            # A cache may be lost in a power cut. The WAL's order keeps it from running ahead.
            db.execute(f"PRAGMA synchronous = {'NORMAL' if topic in CACHES else 'FULL'}")
            db.execute("BEGIN IMMEDIATE")
            start = _end(db, shard)
            if topic in CACHES:
                keys = [(desk, key) for key, _ in messages]
                db.executemany(f"DELETE FROM {topic} WHERE desk = ? AND key = ?", keys)
            elif start == 0:
                db.execute("INSERT OR IGNORE INTO desks VALUES (?)", (desk,))
            rows = [(desk, at, key, payload) for at, (key, payload) in enumerate(messages, start)]
            db.executemany(f"INSERT INTO {topic} VALUES (?, ?, ?, ?)", rows)
        with self._written:
            self._written.notify_all()
        return list(range(start, start + len(messages)))

    def fetch(self, offsets: Mapping[Shard, int], wait_s: float = 0) -> dict[Shard, Page]:
        deadline = time.monotonic() + wait_s
        version = self._data_version()
        if (pages := self._read(offsets)) or wait_s <= 0:
            return pages
        with self._written:
            while self._data_version() == version:
                if (left_s := deadline - time.monotonic()) <= 0:
                    return {}
                self._written.wait(min(left_s, _POLL_S))
        return self._read(offsets)

    def end(self, shard: Shard) -> int:
        with self._explained(), self._reading:
            return _end(self._reader, shard)

    def worker_running(self) -> bool:
        with self._locked(fcntl.LOCK_SH) as free:
            return not free

    @contextmanager
    def as_worker(self) -> Iterator[bool]:
        """Try to become the one worker of this log. Gives whether that succeeded."""
        with self._locked(fcntl.LOCK_EX) as held:
            yield held

    def close(self) -> None:
        with self._writing, self._reading:
            self._reader.close()
            self._writer.close()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self.path, timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )

    def _prepare(self) -> None:
        db = self._writer
        db.execute("PRAGMA fullfsync = ON")  # macOS's plain fsync stops at the drive's cache
        (found,) = db.execute("PRAGMA user_version").fetchone()
        if found > _FORMAT:
            raise HotstoveError(f"{self.path} was written by a newer hotstove; upgrade this one")
        if found == _FORMAT:
            return
        # SQLite does not wait for a busy file when it changes the journal mode.
        with self.path.with_name(self.path.name + ".setup").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            db.execute("PRAGMA journal_mode = WAL")
        with db:
            db.execute("BEGIN IMMEDIATE")
            db.execute("CREATE TABLE IF NOT EXISTS desks (name TEXT PRIMARY KEY) WITHOUT ROWID")
            for topic in TOPICS:
                db.execute(
                    f"CREATE TABLE IF NOT EXISTS {topic} (desk TEXT, offset INTEGER, "
                    "key TEXT NOT NULL, payload BLOB NOT NULL, PRIMARY KEY (desk, offset))"
                    + ("" if topic == "snapshots" else " WITHOUT ROWID")
                )
            db.execute(f"PRAGMA user_version = {_FORMAT}")

    def _data_version(self) -> int:
        with self._explained(), self._reading:
            return int(self._reader.execute("PRAGMA data_version").fetchone()[0])

    def _read(self, offsets: Mapping[Shard, int]) -> dict[Shard, Page]:
        pages, room_bytes = {}, _PAGE_BYTES
        with self._explained(), self._reading:
            for (topic, desk), offset in offsets.items():
                cursor = self._reader.execute(
                    f"SELECT offset, key, CAST(payload AS BLOB) FROM {topic} "
                    f"WHERE desk = ? AND offset >= ? ORDER BY offset LIMIT {_PAGE_RECORDS}",
                    (desk, offset),
                )
                records: list[Record] = []
                while (room_bytes > 0 or not records) and (rows := cursor.fetchmany(32)):
                    records += rows
                    room_bytes -= sum(len(row[2]) for row in rows)
                cursor.close()
                if records:
                    pages[topic, desk] = Page(records, records[-1][0] + 1)
        return pages

    @contextmanager
    def _locked(self, how: int) -> Iterator[bool]:
        with self._explained():
            file = self._worker_lock.open("a")
        with file:
            try:
                fcntl.flock(file, how | fcntl.LOCK_NB)
            except BlockingIOError:
                held = False
            else:
                held = True
            yield held

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, _CHECK_THE_DISK)
            raise Unavailable(f"the log {self.path} failed: {error}; {remedy}") from error


_CHECK_THE_DISK = "check that its folder is writable and its disk is not full"
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "another process has been writing to it for a minute, so resume or end it",
    sqlite3.SQLITE_CORRUPT: "restore it from a backup",
    sqlite3.SQLITE_NOTADB: "restore it from a backup",
}


def _end(db: sqlite3.Connection, shard: Shard) -> int:
    topic, desk = shard
    (last,) = db.execute(f"SELECT max(offset) FROM {topic} WHERE desk = ?", (desk,)).fetchone()
    return 0 if last is None else int(last) + 1
