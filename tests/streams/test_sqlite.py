import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hotstove.schemas.errors import HotstoveError, Unavailable
from hotstove.streams.sqlite import SqliteLog


def test_many_may_create_the_same_log_at_once(tmp_path):
    def append(_):
        with SqliteLog(tmp_path / "new" / "log.sqlite") as log:
            return log.append("a", [b"fact"])[0]

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(append, range(8))) == list(range(8))


def test_a_full_disk_appends_nothing_and_the_log_goes_on(sqlite_log):
    sqlite_log.append("a", [b"first"])
    sqlite_log._writer.execute("PRAGMA max_page_count = 20")
    with pytest.raises(Unavailable, match="disk is full"):
        sqlite_log.append("a", [bytes(1000)] * 1000)
    sqlite_log._writer.execute("PRAGMA max_page_count = 100000")
    assert sqlite_log.append("a", [b"second"]) == [1]


def test_a_file_that_is_no_log_is_named(tmp_path):
    (tmp_path / "log.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(Unavailable, match=r"log\.sqlite .* backup"):
        SqliteLog(tmp_path / "log.sqlite")


def test_a_newer_format_is_refused(sqlite_log):
    with closing(sqlite3.connect(sqlite_log.path)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(HotstoveError, match="newer hotstove"):
        SqliteLog(sqlite_log.path)
