"""Checks files and merges their facts on disk, before any of them is appended."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b
from itertools import compress, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from ...schemas import codec
from ...schemas.base import Fact
from ...schemas.errors import BadInput, HotstoveError
from .formats import read_facts
from .inputs import Input, Inputs, readable
from .options import Options
from .summary import BadLine, FileSummary

_PROGRESS_ROWS = 10_000
_NAMES_SHOWN = 5

_SET_UP = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -32000;
CREATE TABLE given (file, row, line, time, due, after_bars, kind, content, id, received, payload);
CREATE TABLE known (id, content);
"""
# A fact with no id of its own is known by its content and its occurrence in its file. Of equal
# facts the first is kept, unless they were received apart: then a log already held them both.
_MERGE = """
CREATE TABLE keys AS
    SELECT min(source) AS source, id, content FROM (
        SELECT rowid AS source, id, content, received FROM given WHERE id IS NOT NULL
        UNION ALL
        SELECT rowid, kind || '-' || content || coalesce('-' || nullif(
            row_number() OVER (PARTITION BY file, content ORDER BY row), 1
        ), ''), content, received
        FROM given WHERE id IS NULL
    ) GROUP BY id, content, received ORDER BY source;
CREATE TABLE merged AS
    SELECT file, time, kind, keys.id, keys.content, payload
    FROM keys CROSS JOIN given ON given.rowid = keys.source
    ORDER BY due, after_bars, file, row;
DROP TABLE keys;
"""
_CLASHING_BARS = """
SELECT min(line), max(line) FROM given WHERE file = ? AND rowid > ?
GROUP BY id HAVING min(content) <> max(content) LIMIT 1
"""

Prepare = Callable[[Fact], Fact]
Progress = Callable[[str, int], None]


class Staged:
    """Checked facts in the order in which they belong in a log. Iterate as often as you like.

    Every fact but a bar has an id. `received` is set only where a file gave it.
    """

    def __init__(
        self, store: sqlite3.Connection, files: list[FileSummary], passed_over: list[str]
    ) -> None:
        self._store = store
        self._passed_over = passed_over
        self._given = self._count("given")
        self.files = files

    def __len__(self) -> int:
        return self._count("merged")

    def __iter__(self) -> Iterator[Fact]:
        for _, fact in self._select("1"):
            yield fact

    @property
    def duplicates(self) -> int:
        """How many facts were left out, as repeats of one another or of those already known."""
        return self._given - len(self)

    @property
    def warnings(self) -> list[str]:
        told = [f"{file.path}: {warning}" for file in self.files for warning in file.warnings]
        if self._passed_over:
            more = len(self._passed_over) - _NAMES_SHOWN
            names = ", ".join(self._passed_over[:_NAMES_SHOWN])
            names += f" and {more} more" if more > 0 else ""
            told.append(f"passed over, since their names are not those of data files: {names}")
        return told

    def before(self, time: int) -> list[tuple[FileSummary, int]]:
        """The files that still hold facts older than this time, each with their number."""
        query = "SELECT file, count(*) FROM merged WHERE time < ? GROUP BY file"
        return [(self.files[file], count) for file, count in self._store.execute(query, (time,))]

    def trades(self) -> Iterator[tuple[FileSummary, Fact]]:
        """The fills and positions alone, each with its file."""
        return self._select("kind IN ('fill', 'position')")

    def of_kind(self, kind: str) -> Iterator[Fact]:
        return (fact for _, fact in self._select("kind = ?", kind))

    @property
    def is_recording(self) -> bool:
        """Whether the files come from a log, or at least bring the advisor's verdicts along."""
        query = "SELECT 1 FROM given WHERE kind = 'verdict' OR received IS NOT NULL"
        return self._store.execute(query).fetchone() is not None

    def drop_known(self, stored: Iterable[Fact]) -> int:
        """Leaves out what a desk's stored facts already hold, and says how many those were."""
        first, last = self._store.execute("SELECT min(time), max(time) FROM merged").fetchone()
        if first is None:
            return 0
        keys = (_key(fact) for fact in stored if first <= fact.time <= last)
        with _scratch_space():
            self._store.executemany("INSERT INTO known VALUES (?, ?)", keys)
            dropped = self._store.execute("DELETE FROM merged WHERE (id, content) IN known")
            self._store.execute("DELETE FROM known")
        return dropped.rowcount

    def drop(self, is_stored: Callable[[list[Fact]], list[bool]], before: int) -> None:
        """Leaves out the facts dated before a time that `is_stored` knows, batch by batch."""
        query = "SELECT rowid FROM merged WHERE time < ? ORDER BY rowid"
        rows = [row for (row,) in self._store.execute(query, (before,))]
        facts, stored = (fact for _, fact in self._select("time < ?", before)), []
        while batch := list(islice(facts, 5_000)):
            stored += is_stored(batch)
        dropped = ((row,) for row in compress(rows, stored))
        with _scratch_space():
            self._store.executemany("DELETE FROM merged WHERE rowid = ?", dropped)

    def _count(self, table: str) -> int:
        return int(self._store.execute(f"SELECT count(*) FROM {table}").fetchone()[0])

    def _select(self, condition: str, *values: str | int) -> Iterator[tuple[FileSummary, Fact]]:
        query = f"SELECT file, id, payload FROM merged WHERE {condition} ORDER BY rowid"
        for file, identity, payload in self._store.execute(query, values):
            fact = codec.decode_fact(payload)
            if fact.id is None and not _is_bar(fact):
                fact = fact.model_copy(update={"id": identity})
            yield self.files[file], fact


@contextmanager
def stage_files(
    paths: Sequence[str | Path],
    options: Options | None = None,
    prepare: Prepare = lambda fact: fact,
    progress: Progress = lambda path, facts: None,
) -> Iterator[Staged]:
    """Reads files, folders and `-`, or raises BadInput at the first fault in any of them.

    Each fact passes through `prepare`, which may refuse it. `progress` hears of the file
    being read and its facts so far.
    """
    # An empty name is a database on disk that vanishes with the process, even a killed one.
    store = sqlite3.connect("", check_same_thread=False)
    with closing(store), TemporaryDirectory(prefix="hotstove-") as scratch:
        inputs = Inputs(Path(scratch))
        files: list[FileSummary] = []
        with _scratch_space():
            store.executescript(_SET_UP)
            for source in inputs.find(paths):
                summary = FileSummary(source.path)
                progress(source.path, 0)
                with _located(source, summary):
                    facts = read_facts(source, options or Options(), summary)
                    _store_file(
                        store, len(files), summary, _rows(facts, summary, prepare, progress)
                    )
                files.append(summary)
            store.executescript(_MERGE)
        yield Staged(store, files, inputs.passed_over)


def _store_file(
    store: sqlite3.Connection, file: int, summary: FileSummary, rows: Iterable[tuple[object, ...]]
) -> None:
    (before,) = store.execute("SELECT coalesce(max(rowid), 0) FROM given").fetchone()
    store.executemany(f"INSERT INTO given VALUES ({file}, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    if summary.newest_first:
        store.execute("UPDATE given SET row = -row WHERE rowid > ?", (before,))
    if summary.kind == "bars":
        for one, other in store.execute(_CLASHING_BARS, (file, before)):
            raise BadLine(
                other,
                f"this bar has the symbol and time of {summary.line_word} {one} but other "
                "values; remove one of the two, or give --tz if the clocks went back there",
            )


def _rows(
    facts: Iterable[tuple[int, Fact]], summary: FileSummary, prepare: Prepare, progress: Progress
) -> Iterator[tuple[object, ...]]:
    place = (0, False)
    for row, (line, given) in enumerate(facts):
        try:
            fact = prepare(given)
            payload = codec.encode(fact)
        except BadInput as error:
            raise BadLine(line, error) from None
        except UnicodeError:
            raise BadLine(line, "a text holds half a character; save the file as UTF-8") from None
        is_bar = _is_bar(fact)
        own = (min(fact.time, fact.received or fact.time), not is_bar)
        # A file of facts keeps its order, so none of them is due before the one above it.
        place = max(place, own) if summary.kind == "facts" else own
        identity, content = _key(fact)
        yield row, line, fact.time, *place, fact.kind, content, identity, fact.received, payload
        if row % _PROGRESS_ROWS == 0:
            progress(summary.path, row)


def _is_bar(fact: Fact) -> bool:
    return fact.__dict__.get("interval_s") is not None


def _key(fact: Fact) -> tuple[str | None, str]:
    if not _is_bar(fact):
        return fact.id, fact.content_hash()
    # No id is made from a bar's content, so a cheaper hash will do.
    values = [value for name, value in fact.__dict__.items() if name not in ("id", "received")]
    return fact.identity(), blake2b(ascii(values).encode(), digest_size=8).hexdigest()


@contextmanager
def _located(source: Input, summary: FileSummary) -> Iterator[None]:
    with readable(source.path):
        name = "standard input" if source.path == "-" else source.path
        try:
            yield
        except BadLine as error:
            raise BadInput(f"{name}, {summary.line_word} {error.line}: {error}") from None
        except BadInput as error:
            raise BadInput(f"{name}: {error}") from None


@contextmanager
def _scratch_space() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise HotstoveError(
            f"the files cannot be staged ({error}); free some disk space, or point TMPDIR "
            "at a folder that has some"
        ) from None
