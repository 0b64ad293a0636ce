"""The audit trail: every fact and derived event in ClickHouse, embedded or on a server."""

import logging
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import clickhouse_connect
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.binding import quote_identifier
from clickhouse_connect.driver.exceptions import ClickHouseError, OperationalError

from ...schemas.base import Derived, Event, Fact
from ...schemas.errors import BadInput, HotstoveError, Unavailable
from . import reads, tables
from .migrate import drop_all, migrate
from .queries import READ_ONLY, Answer, ask

DEFAULT_DATABASE = "hotstove"

# A failure is reported once, as an exception. Without a handler, Python would print it as well.
logging.getLogger("clickhouse_connect").addHandler(logging.NullHandler())


class Progress(NamedTuple):
    """The last fact and the last derived event of a desk that are safely stored."""

    position: int = -1
    seq: int = 0


class ClickHouse:
    """Safe to share between threads. Embedded, a process can have one folder open at a time."""

    def __init__(self, location: Path | str) -> None:
        """`location` is a folder, or a URL like `http://user:password@host:8123/database`."""
        if isinstance(location, Path):
            self._database = DEFAULT_DATABASE
            self._address: dict[str, Any] = {"interface": "chdb", "path": str(location.resolve())}
            self._remedy = f"if {location} is damaged, delete it: it is refilled from the log"
            location.mkdir(parents=True, exist_ok=True)
        else:
            self._database, self._address = _server(location)
            self._remedy = "check that the server at HOTSTOVE_CLICKHOUSE_URL is running"
        self._lock = threading.Lock()
        with self._failures():
            self._client = self._connect()
            try:
                self._enter_database()
                if isinstance(location, Path):
                    self._require_whole()
                migrate(self._client)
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
    ) -> None:
        """Stores a batch, which is safe to repeat.

        A fact comes with its desk and position. Each desk's facts and events must come in
        order, from no later than its `progress`.
        """
        rows: dict[type[Event], list[dict[str, Any]]] = defaultdict(list)
        positions: dict[str, int] = {}
        seqs: dict[str, int] = {}
        for event in derived:  # First, so that a rejected fact is hidden as soon as it is stored.
            rows[type(event)].append(event.__dict__)
            seqs[event.desk] = event.seq
        for desk, position, fact in facts:
            rows[type(fact)].append(tables.fact_row(desk, position, fact))
            positions[desk] = position
        reached = [(desk, positions.get(desk, -1), seqs.get(desk, 0)) for desk in positions | seqs]
        with self._connection() as client:
            for model, batch in rows.items():
                client.insert_arrow(tables.table_of(model), tables.to_arrow(model, batch))
            if reached:
                client.insert(
                    "stored_progress",
                    reached,
                    column_names=["desk", "position", "seq"],
                    column_type_names=["String", "Int64", "Int64"],
                )

    def progress(self) -> dict[str, Progress]:
        """Where to resume each desk. One that is missing starts at `Progress()`."""
        with self._connection() as client:
            found = client.query(
                "SELECT desk, max(position), max(seq) FROM stored_progress GROUP BY desk"
            )
        return {desk: Progress(position, seq) for desk, position, seq in found.result_rows}

    def reset(self) -> None:
        """Forgets every desk, so that all can be written again."""
        with self._connection() as client:
            drop_all(client)
            migrate(client)

    def query(self, sql: str, parameters: Mapping[str, Any] | None = None) -> Answer:
        """One read-only statement. `{name:Type}` in it takes a value from `parameters`.

        This is no sandbox, since ClickHouse functions can read files: take SQL from the owner only.
        """
        with self._failures():
            # A connection of its own, so that a slow query holds up no write.
            client = self._connect(database=self._database, settings=READ_ONLY)
            with closing(client):
                try:
                    return ask(client, sql, parameters)
                except OperationalError:
                    raise
                except ClickHouseError as error:
                    raise BadInput(
                        f"ClickHouse refused the query: {_cause(error)}\n"
                        "SHOW TABLES lists the tables, and DESCRIBE a table's columns"
                    ) from None

    def events(
        self,
        desk: str,
        kinds: Collection[str],
        *,
        since: int | None = None,
        until: int | None = None,
        up_to_seq: int | None = None,
        latest: int | None = None,
        **equal: str | bool | Collection[str] | None,
    ) -> list[Event]:
        """A desk's events of some kinds in the order of the log, or only the `latest` few.

        Other keywords name fields, with the value or values wanted: `agent="ann"`, `id=[...]`.
        A list field matches if it holds one of them. None asks for nothing, and a kind without
        the field has no match. Time bounds are inclusive. `up_to_seq` bounds derived events only.
        """
        wanted = {name: value for name, value in equal.items() if value is not None}
        selection = reads.Selection(desk, since, until, up_to_seq, latest, wanted)
        with self._connection() as client:
            return reads.events(client, kinds, selection)

    def prices(
        self,
        desk: str,
        symbol: str,
        *,
        since: int | None = None,
        until: int | None = None,
        points: int = 500,
    ) -> list[reads.Candle]:
        """A symbol's ticks as at most `points` candles of equal length, oldest first."""
        selection = reads.Selection(desk, since, until, equal={"symbol": symbol})
        with self._connection() as client:
            return reads.candles(client, selection, points)

    def _connect(self, **options: Any) -> Client:
        return clickhouse_connect.get_client(**self._address, tz_mode="aware", **options)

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
    def _connection(self) -> Iterator[Client]:
        with self._lock, self._failures():
            yield self._client

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except HotstoveError:
            raise
        except (ClickHouseError, OSError) as error:
            raise Unavailable(f"ClickHouse failed: {_cause(error)}; {self._remedy}") from error


def _server(url: str) -> tuple[str, dict[str, Any]]:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise BadInput("write HOTSTOVE_CLICKHOUSE_URL like http://user:password@host:8123/database")
    address = {
        "dsn": parts._replace(path="").geturl(),
        "interface": parts.scheme,
        "autogenerate_session_id": False,
    }
    return parts.path.strip("/") or DEFAULT_DATABASE, address


def _cause(error: Exception) -> str:
    if isinstance(error, OperationalError):
        # The driver's own message buries the cause under the whole request.
        root: BaseException = error
        while root.__cause__ is not None:
            root = root.__cause__
        return str(root)[:200]
    return str(error).rpartition("DB::Exception: ")[2].strip()[:1000]
