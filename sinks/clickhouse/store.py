"""Keeps the audit trail, every fact and derived event, in ClickHouse: embedded or on a server."""

import logging
import math
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import clickhouse_connect
import pyarrow as pa
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.binding import format_str, quote_identifier
from clickhouse_connect.driver.exceptions import (
    ClickHouseError,
    OperationalError,
    StreamFailureError,
)

from ...schemas.base import Derived, Event, Fact
from ...schemas.errors import HotstoveError, Unavailable
from ...schemas.market import Tick
from . import accounts, equity, queries, reads, server, tables
from .answers import Block, Limits
from .migrate import GENERATION, migrate, recreate

DEFAULT_DATABASE = "hotstove"

_CANCEL_POLL_S = 0.1
_KILL_GRACE_S = 5
_DESKS_PER_STATEMENT = 200  # One may take 256 KiB.
_IF_DENIED = (
    "the login in HOTSTOVE_CLICKHOUSE_URL lacks a right. One that only reads is enough for "
    "`hotstove query`, once this version has filled the database with one that may write"
)

# A failure is reported once, as an exception. Without a handler, Python would print it as well.
logging.getLogger("clickhouse_connect").addHandler(logging.NullHandler())


class Progress(NamedTuple):
    """A desk is stored through the fact at `position`, and through the derived event `seq`."""

    position: int = -1
    seq: int = 0


class ClickHouse:
    """Threads may share a store. A process can have only one embedded folder open at a time."""

    def __init__(self, location: Path | str) -> None:
        """`location` is a folder, or a URL like `http://user:password@host:8123/database`."""
        if isinstance(location, Path):
            self._database = DEFAULT_DATABASE
            self._address: dict[str, Any] = {"interface": "chdb", "path": str(location.resolve())}
            self._remedy = f"if {location} is damaged, delete it: it is refilled from the log"
            location.mkdir(parents=True, exist_ok=True)
        else:
            database, self._address = server.address_of(location)
            self._database = database or DEFAULT_DATABASE
            self._remedy = "check that the server at HOTSTOVE_CLICKHOUSE_URL is running"
        self._is_server = isinstance(location, str)
        self._settings = server.SETTINGS if self._is_server else {}
        self._lock = threading.Lock()
        with self._failures():
            self._client = self._connect()
            try:
                for name, value in server.changeable(self._client, self._settings).items():
                    self._client.set_client_setting(name, value)
                self._enter_database()
                if not self._is_server:
                    self._require_whole()
                migrate(self._client)
                self.is_read_only = self._is_server and not server.may_write(self._client)
            except BaseException:
                self._client.close()
                raise

    def close(self) -> None:
        with self._lock:
            self._client.close()

    def write(
        self,
        facts: Iterable[tuple[str, int, Fact]] = (),
        derived: Iterable[Derived] = (),
        bars: Sequence[pa.Table] = (),
        generation: int | None = None,
    ) -> None:
        """Stores a batch, which is safe to repeat.

        A fact comes with its desk and position, or among `bars` as `split_bars` gives them. Each
        desk's facts and events must come in order, from no later than its `progress`. The
        progress stays as it is if the store has left the `generation` in which that was read.
        """
        events: dict[type[Derived], list[Derived]] = defaultdict(list)
        placed: dict[type[Fact], list[tuple[str, int, Fact]]] = defaultdict(list)
        positions: dict[str, int] = {}
        seqs: dict[str, int] = {}
        for event in derived:
            events[type(event)].append(event)
            seqs[event.desk] = event.seq
        for entry in facts:
            placed[type(entry[2])].append(entry)
            positions[entry[0]] = entry[1]
        # The events come first, so that a rejected fact is hidden as soon as it is stored.
        arrow = {tables.table_of(m): tables.to_arrow(m, batch) for m, batch in events.items()}
        arrow |= {tables.table_of(m): tables.facts_to_arrow(m, b) for m, b in placed.items()}
        for series in bars:
            desk, last = series["desk"][0].as_py(), series["position"][-1].as_py()
            positions[desk] = max(last, positions.get(desk, -1))
        if bars:
            ticks = tables.table_of(Tick)
            arrow[ticks] = pa.concat_tables([*bars, arrow.get(ticks, bars[0][:0])])
        reached = [(desk, positions.get(desk, -1), seqs.get(desk, 0)) for desk in positions | seqs]
        with self._connection() as client:
            for table, rows in arrow.items():
                client.insert_arrow(table, rows)
            if generation is not None:
                _advance_within(client, generation, reached)
            elif reached:
                client.insert(
                    "stored_progress",
                    reached,
                    column_names=["desk", "position", "seq"],
                    column_type_names=["String", "Int64", "Int64"],
                )

    def generation(self) -> int:
        """Returns a number that changes with each `reset`, whichever process calls that."""
        with self._connection() as client:
            generation: int = client.query(GENERATION).result_rows[0][0]
        if not generation:
            raise Unavailable("ClickHouse is being rebuilt; wait, or run that rebuild again")
        return generation

    def progress(self) -> dict[str, Progress]:
        """Returns where to resume each desk. One that is missing starts at `Progress()`."""
        with self._connection() as client:
            found = client.query(
                "SELECT desk, max(position), max(seq) FROM stored_progress GROUP BY desk"
            )
        return {desk: Progress(position, seq) for desk, position, seq in found.result_rows}

    def reset(self) -> None:
        """Forgets every desk, so that all can be written again."""
        with self._connection() as client:
            recreate(client)

    def query(
        self, sql: str, limits: Limits, cancelled: Callable[[], bool] = lambda: False
    ) -> Generator[Block, None, None]:
        """Runs one read-only statement, and kills it once `cancelled` returns true.

        This is no sandbox, since ClickHouse functions can read files: take SQL from the owner only.
        """
        tag, give_up = uuid.uuid4().hex, time.monotonic() + limits.timeout_s

        def is_late() -> bool:  # A read-only login cannot leave the limit to the server.
            return time.monotonic() > give_up

        with (
            self._failures(),
            closing(self._connect_for_query(limits, tag)) as client,
            self._killing(tag, lambda: cancelled() or is_late()),
        ):
            try:
                for block in queries.blocks(client, sql, tag):
                    if is_late():
                        raise queries.too_long(limits)
                    yield block
            except ClickHouseError as error:
                if is_late():
                    raise queries.too_long(limits) from None
                if _is_outage(error):
                    raise
                raise queries.refusal(_cause(error), limits) from None

    def events(
        self,
        desk: str,
        kinds: Collection[str],
        *,
        since: int | None = None,
        position: int | None = None,
        latest: int | None = None,
        **equal: str | bool | Collection[str] | None,
    ) -> list[Event]:
        """Returns a desk's events of some kinds in the order of the log, or only the `latest` few.

        Other keywords name fields, with the value or values wanted: `agent="ann"`, `id=[...]`.
        A list field matches if it holds one of them. None asks for nothing, and a kind without
        the field has no match. `since` and `position` are inclusive bounds.
        """
        wanted = {name: value for name, value in equal.items() if value is not None}
        selection = reads.Selection(desk, since, position, latest, wanted)
        with self._connection() as client:
            return reads.events(client, kinds, selection)

    def select(self, sql: str, bound: dict[str, Any]) -> list[dict[str, Any]]:
        """Runs a statement of our own, with no limits. A user's goes through `query`."""
        given = {name: value for name, value in bound.items() if value is not None}
        with self._connection() as client:
            found = client.query_arrow(sql, given, use_strings=True)
        rows: list[dict[str, Any]] = found.to_pylist(maps_as_pydicts="strict")
        return rows

    def voided(
        self,
        desk: str,
        position: int | None,
        ids: Collection[str],
        outcomes: Collection[str],
        most: int,
    ) -> list[tuple[Event, list[Event]]]:
        """Returns the voids that bear on these ids or outcomes, each with at `most` some facts."""
        with self._connection() as client:
            return reads.voided(
                client, reads.Selection(desk, position=position), ids, outcomes, most
            )

    def prices(
        self,
        desk: str,
        symbol: str,
        *,
        since: int | None = None,
        position: int | None = None,
        points: int = 500,
    ) -> list[tuple[int, float]]:
        """Cuts a symbol's history into `points` equal spans, and returns each one's last price."""
        selection = reads.Selection(desk, since, position, equal={"symbol": symbol})
        with self._connection() as client:
            return reads.prices(client, selection, points)

    def compare_runs(self, desk: str, position: int, agent: str | None = None) -> equity.Comparison:
        """Computes the equity with and without the veto. Both must be stored through `position`."""
        with self._connection() as client:
            return equity.compare(client, desk, position, agent)

    def unvetoed_progress(self, desk: str | None = None) -> dict[str, int]:
        """Returns the position of the stored state, or -1, of each desk whose veto has refused."""
        with self._connection() as client:
            return equity.progress(client, desk)

    def unvetoed_state(self, desk: str, position: int) -> bytes:
        with self._connection() as client:
            return equity.read_state(client, desk, position)

    def write_unvetoed(
        self,
        desk: str,
        rows: list[equity.Row],
        position: int,
        state: bytes | None,
        generation: int | None = None,
    ) -> None:
        """Stores events of the run without the veto, and then its state at `position`.

        The state vouches for all earlier events, so it is dropped if their `generation` is over.
        """
        if rows:
            with self._connection() as client:
                client.insert("stored_unvetoed_events", rows)
        if state is not None and generation in (None, self.generation()):
            with self._connection() as client:
                client.insert("stored_unvetoed_states", [(desk, position, state)])

    def accounts_progress(self) -> dict[str, int]:
        """Returns the position at which each desk's accounts were last stored."""
        with self._connection() as client:
            return accounts.progress(client)

    def write_accounts(self, head: dict[str, Any], rows: list[dict[str, Any]]) -> None:
        with self._connection() as client:
            accounts.write(client, head, rows)

    @contextmanager
    def _connection(self) -> Iterator[Client]:
        with self._lock, self._failures():
            yield self._client

    @contextmanager
    def _killing(self, tag: str, cancelled: Callable[[], bool]) -> Iterator[None]:
        # chDB takes no query id, and a read-only login no comment.
        tagged = "query_id" if self._is_server else "Settings['log_comment']"
        done = threading.Event()

        def watch() -> None:
            pause_s = _CANCEL_POLL_S
            while not done.wait(pause_s):
                if cancelled():  # The kill is repeated, since it may come before the query starts.
                    pause_s = min(2 * pause_s, _KILL_GRACE_S)
                    with suppress(Unavailable), self._connection() as client:
                        client.command(f"KILL QUERY WHERE {tagged} = '{tag}' ASYNC")

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def _connect(self, **options: Any) -> Client:
        return clickhouse_connect.get_client(**self._address, tz_mode="aware", **options)

    def _connect_for_query(self, limits: Limits, tag: str) -> Client:
        """A query has a connection of its own, so that it holds up no write."""
        wanted = self._settings | queries.session_settings(limits, tag)
        settings = server.changeable(self._client, wanted)
        if not self.is_read_only:  # A login that may write must give that up, or not query.
            settings["readonly"] = wanted["readonly"]
        patience = {"send_receive_timeout": math.ceil(limits.timeout_s) + _KILL_GRACE_S}
        return self._connect(
            database=self._database,
            settings=settings,
            **(patience if self._is_server else {}),
        )

    def _enter_database(self) -> None:
        name = quote_identifier(self._database)
        # Asked first, because a user who was given a database may not have the right to make one.
        if not self._client.command(f"EXISTS DATABASE {name}"):
            self._client.command(f"CREATE DATABASE IF NOT EXISTS {name}")
        self._client.database = self._database

    def _require_whole(self) -> None:
        # The engine starts without a part that a power cut has broken, and says nothing of it.
        if self._client.command(
            "SELECT count() FROM system.detached_parts WHERE startsWith(reason, 'broken')"
        ):
            raise Unavailable("ClickHouse has lost some of its rows")

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except HotstoveError:
            raise
        except (ClickHouseError, OSError) as error:
            remedy = _IF_DENIED if self._is_server and server.is_denial(error) else self._remedy
            raise Unavailable(f"ClickHouse failed: {_cause(error)[:1000]}; {remedy}") from error


def _advance_within(client: Client, generation: int, reached: list[tuple[str, int, int]]) -> None:
    """One statement both asks and writes, so that no reset can come between the two."""
    rows = [f"({format_str(desk)}, {position}, {seq})" for desk, position, seq in reached]
    for start in range(0, len(rows), _DESKS_PER_STATEMENT):
        client.command(
            "INSERT INTO `stored_progress` SELECT * FROM "
            "values('desk String, position Int64, seq Int64', "
            f"{', '.join(rows[start : start + _DESKS_PER_STATEMENT])}) "
            f"WHERE ({GENERATION}) = {generation}"
        )


def _is_outage(error: Exception) -> bool:
    return isinstance(error, OperationalError) and not isinstance(error, StreamFailureError)


def _cause(error: Exception) -> str:
    if _is_outage(error):
        # The driver's own message buries the cause under the whole request.
        root: BaseException = error
        while root.__cause__ is not None:
            root = root.__cause__
        return str(root)[:200]
    return str(error).rpartition("DB::Exception: ")[2].strip()
