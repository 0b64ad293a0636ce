"""Sorts and merges the bars of tables on disk, as arrays, and builds a fact only on demand."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....schemas.base import Fact
from ....schemas.market import Tick
from ..summary import BadLine, FileSummary

NUMBERS = ("price", "open", "high", "low", "volume")  # NaN stands for None
_CONTENT = [("time", "i8"), ("symbol", "i4"), ("interval_s", "i4"), *((n, "f8") for n in NUMBERS)]
BAR = np.dtype([*_CONTENT, ("file", "i8"), ("line", "i8")])
_CONTENT_BYTES = np.dtype(
    {"names": ["bytes"], "formats": [f"V{np.dtype(_CONTENT).itemsize}"], "itemsize": BAR.itemsize}
)
_RUN_BARS = 100_000
_PAGE_BARS = 1_000
_FIELDS = set(Tick.model_fields)

BarArray = NDArray[np.void]
SymbolCodes = defaultdict[str, int]  # gives a new symbol the next number
Bars = Callable[[SymbolCodes], Iterator[BarArray]]  # reads the bars of one table
OnRead = Callable[[str, int], None]  # is given the file being read, and its facts so far
IsStored = Callable[[list[Fact]], list[bool]]
# A fact follows its place: when it is due, whether it goes after that time's bars, and its file.
Placed = tuple[int, int, int, Fact]


def as_array(bars: Sequence[tuple[int, Any]], codes: SymbolCodes) -> BarArray:
    """Packs bars, each of which comes with its line."""
    rows = [
        (b.time, codes[b.symbol], b.interval_s, b.price, b.open, b.high, b.low, b.volume, 0, line)
        for line, b in bars
    ]
    return np.array(rows, BAR)


class _Sorter:
    """Sorts by time in bounded memory: it writes sorted runs as pages, and then merges them."""

    def __init__(self, store: sqlite3.Connection, table: str) -> None:
        self._store, self._table = store, table
        self._held: list[BarArray] = []
        self._count = 0
        store.execute(f"CREATE TABLE {table} (first, bars)")

    def add(self, bars: BarArray) -> None:
        self._held.append(bars)
        self._count += len(bars)
        if self._count >= _RUN_BARS:
            _write_pages(self._store, self._table, self._take())

    def drain(self) -> Iterator[BarArray]:
        """Gives all bars in order of time. Those of one time come in one array."""
        query = f"SELECT first, rowid FROM {self._table} ORDER BY first"
        enough = _RUN_BARS // 2
        for first, page in self._store.execute(query):
            if self._count >= enough:
                bars = self._take()
                ready, rest = np.split(bars, [np.searchsorted(bars["time"], first)])
                self._held, self._count = [rest], len(rest)
                enough = _RUN_BARS // 2 + 2 * len(rest)
                yield ready
            self._held.append(_read_page(self._store, self._table, page))
            self._count += len(self._held[-1])
        self._store.execute(f"DELETE FROM {self._table}")
        yield self._take()

    def _take(self) -> BarArray:
        bars = np.frombuffer(b"".join(each.data for each in self._held), BAR)
        self._held, self._count = [], 0
        return bars.take(np.argsort(bars["time"], kind="stable"))


class BarStore:
    """Takes the bars of each file with `add`, and gives them in order after `merge`."""

    def __init__(self, store: sqlite3.Connection) -> None:
        self.received = 0  # the stamp of its bars, which their reader sets
        self._store = store
        self._of_file, self._of_all = _Sorter(store, "file_runs"), _Sorter(store, "runs")
        self._codes: SymbolCodes = defaultdict(count().__next__)
        self._newest_first: list[int] = []
        store.execute("CREATE TABLE bars (first, bars)")

    def __len__(self) -> int:
        (size,) = self._store.execute("SELECT total(length(bars)) FROM bars").fetchone()
        return int(size) // BAR.itemsize

    def add(self, file: int, bars: Bars, summary: FileSummary, progress: OnRead) -> None:
        """Raises BadLine if the file has two different bars of one symbol and time."""
        for batch in bars(self._codes):
            batch["file"] = file
            self._of_file.add(batch)
            progress(summary.path, summary.rows)
        self._newest_first += [file] * summary.newest_first
        for batch in self._of_file.drain():
            _refuse_clash(batch, summary.line_word)
            self._of_all.add(batch)

    def merge(self, others: Iterable[tuple[int, int, Any]]) -> Iterator[int]:
        """Keeps the first of equal bars, and gives the rows of the `others` that are repeats.

        Those are the bars among other facts, each with its file and its row in their store.
        """
        for file, row, bar in others if self._codes else ():
            if bar.symbol in self._codes and not (bar.venue or bar.bid or bar.ask):
                guest = as_array([(-row, bar)], self._codes)
                guest["file"] = file
                self._of_all.add(guest)
        for bars in self._of_all.drain():
            if len(_twins(bars)[0]):
                bars = bars.take(np.lexsort((bars["line"], bars["file"])))
                _, firsts = np.unique(_content(bars), return_index=True)
                repeats, bars = np.delete(bars["line"], firsts), bars.take(firsts)
                yield from (-repeats[repeats < 0]).tolist()
            lines = bars["line"] * np.where(np.isin(bars["file"], self._newest_first), -1, 1)
            order = np.lexsort((lines, bars["file"], bars["time"]))
            _write_pages(self._store, "bars", bars.take(order[bars["line"][order] > 0]))

    def placed(self) -> Iterator[Placed]:
        pages = self._store.execute("SELECT bars FROM bars ORDER BY rowid")
        return chain.from_iterable(
            zip(bars["time"].tolist(), repeat(False), bars["file"].tolist(), self._facts(bars))
            for bars in (np.frombuffer(page, BAR) for (page,) in pages)
        )

    def count_by_file(self, before: int) -> Counter[int]:
        files = (bars["file"][:older].tolist() for _, bars, older in self._pages(before))
        return Counter(chain.from_iterable(files))

    def drop(self, is_stored: IsStored, before: int) -> None:
        for page, bars, older in self._pages(before):
            stored = is_stored(list(self._facts(bars[:older])))
            kept = np.delete(bars, np.flatnonzero(stored)).tobytes()
            self._store.execute("UPDATE bars SET bars = ? WHERE rowid = ?", (kept, page))

    def _pages(self, before: int) -> Iterator[tuple[int, BarArray, int]]:
        """Gives each page that starts before a time, and how many of its bars are that old."""
        query = "SELECT rowid FROM bars WHERE first < ? ORDER BY rowid"
        for (page,) in self._store.execute(query, (before,)).fetchall():
            bars = _read_page(self._store, "bars", page)
            yield page, bars, int(np.searchsorted(bars["time"], before))

    def _facts(self, bars: BarArray) -> Iterator[Tick]:
        """Skips pydantic's checks, which the values have passed and which take most of the time."""
        names, received, put = list(self._codes), self.received, object.__setattr__
        columns = (_listed(bars[name]) for name, _ in _CONTENT)
        for time, code, interval_s, price, open_, high, low, volume in zip(*columns, strict=True):
            bar = object.__new__(Tick)
            fields = {
                "time": time,
                "id": None,
                "received": received,
                "symbol": names[code],
                "price": price,
                "open": open_,
                "high": high,
                "low": low,
                "volume": volume,
                "bid": None,
                "ask": None,
                "interval_s": interval_s,
                "venue": None,
            }
            put(bar, "__dict__", fields)
            put(bar, "__pydantic_fields_set__", _FIELDS)
            put(bar, "__pydantic_extra__", None)
            put(bar, "__pydantic_private__", None)
            yield bar


def _content(bars: BarArray) -> BarArray:
    return bars.view(_CONTENT_BYTES)["bytes"]


def _twins(bars: BarArray) -> tuple[BarArray, BarArray]:
    """Pairs the bars that have one time and one symbol."""
    order = np.lexsort((bars["symbol"], bars["time"]))
    same = (np.diff(bars["time"][order]) == 0) & (np.diff(bars["symbol"][order]) == 0)
    return bars.take(order[:-1][same]), bars.take(order[1:][same])


def _refuse_clash(bars: BarArray, line_word: str) -> None:
    ones, others = _twins(bars)
    for bar in ones[_content(ones) != _content(others)][:1]:
        lines = bars["line"][(bars["time"] == bar["time"]) & (bars["symbol"] == bar["symbol"])]
        raise BadLine(
            int(lines.max()),
            f"this bar has the symbol and time of {line_word} {lines.min()} but other "
            "values; remove one of the two, or give --tz if the clocks went back there",
        )


def _listed(column: NDArray[Any]) -> Any:
    missing = np.isnan(column)
    return (np.where(missing, np.array(None), column) if missing.any() else column).tolist()


def _write_pages(store: sqlite3.Connection, table: str, bars: BarArray) -> None:
    pages = (bars[start : start + _PAGE_BARS] for start in range(0, len(bars), _PAGE_BARS))
    rows = ((int(page["time"][0]), page.tobytes()) for page in pages)
    store.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)


def _read_page(store: sqlite3.Connection, table: str, page: int) -> BarArray:
    (bars,) = store.execute(f"SELECT bars FROM {table} WHERE rowid = ?", (page,)).fetchone()
    return np.frombuffer(bars, BAR)
