"""Opens ClickHouse and Qdrant on first use, fills them from the log, and shares them."""

import shutil
import threading
from abc import abstractmethod
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import SecretStr

from ...schemas import codec
from ...schemas.errors import HotstoveError, Unavailable
from ...schemas.knowledge import Knowledge
from ...streams.log import Log, Topic
from ...streams.progress import wait_folded
from ...streams.reader import Batch, Reader, last_seq
from ...streams.repository import DeskRepository
from ..settings import Settings
from . import account_tables
from .calls import Callee, Request
from .cancellation import holding, raise_if_cancelled
from .fact_checksums import FactChecksums
from .logs import named_for_log
from .ownership import Ownership, run_folder
from .progress import OnProgress
from .store_folders import open_or_replace, require_room, was_deleted
from .unvetoed import STEP_FACTS, TAIL_FACTS, UnvetoedFolds

if TYPE_CHECKING:
    from ...sinks.clickhouse.store import ClickHouse
    from ...sinks.qdrant.store import KnowledgeStore

Store = TypeVar("Store", "ClickHouse", "KnowledgeStore")

# A write costs much the same whatever its size, and a page of the log is at most a few MiB.
_PAGES_PER_WRITE = 8
_WORTH_NO_PAUSE_RECORDS = 5000
_FOLD_WAIT_S = 2.0


class ReadModel(Callee[Store]):
    """Its calls get the store, in whichever process owns it. The private methods run there too."""

    name: str
    topics: tuple[Topic, ...]

    def __init__(
        self, settings: Settings, log: Log, url: SecretStr | None, report: OnProgress
    ) -> None:
        self._settings = settings
        self._log = log
        self._report = report
        name = named_for_log(settings, self.name)
        self._location: Path | str = settings.data / name
        if url is not None:
            self._location = url.get_secret_value()
            name += f"-{sha256(self._location.encode()).hexdigest()[:8]}"
        self._checksums_name = f"{name}.anchors"
        self.ownership = Ownership[Any](settings.data, name, self, self._release)
        self.stored_records: int | None = None  # It is known only where a service fills the store.
        self._store: Store | None = None
        self._opening = threading.Lock()
        self._filling = threading.RLock()
        self._reader: Reader | None = None
        self._reader_desk: str | None = None

    def send(self, request: Request[Store]) -> Generator[Any, None, None]:
        return self.ownership.stream(type(self)._on_store, request)

    def catch_up(self, desk: str | None = None) -> int:
        """Stores what the log holds now, of one desk or of all, and counts the new records."""
        return self.ownership.call(type(self)._fill, desk)

    def rebuild(self) -> None:
        self.ownership.call(type(self)._rebuild)

    def fill_step(self) -> bool:
        """If this process is or can become the owner, stores a batch. Says whether more waits."""
        if not self.ownership.claim():
            return False
        with self._filling:
            self.stored_records = self.stored_records or 0
            size = self._log_size()
            if self._reader and size == self.stored_records:
                return False
            self._fill(None, writes=1)
            left = self._reader.lag() if self._reader else 0
            self.stored_records = size - left
            return left >= _WORTH_NO_PAUSE_RECORDS

    def lag(self) -> int | None:
        """Says about how many records are not stored yet, if this service fills the store."""
        return None if self.stored_records is None else self._log_size() - self.stored_records

    @abstractmethod
    def _open(self) -> Store: ...

    @abstractmethod
    def _progress(self) -> tuple[Mapping[str, int], Mapping[str, int] | None]:
        """Returns each desk's last stored seq, and its last stored position if facts are stored."""

    @abstractmethod
    def _write(self, batch: Batch) -> None: ...

    def _on_store(self, request: Request[Store]) -> Iterator[Any]:
        return request(self._opened())

    def _opened(self) -> Store:
        with self._opening:
            self.ownership.require_open()
            if self._store is None:
                self._store = self._open()
            return self._store

    def _release(self) -> None:
        with self._filling, self._opening:
            if self._store is not None:
                self._store.close()

    def _let_go_if_deleted(self) -> None:
        """The next use then makes a new folder, and fills it from the start."""
        with self._opening:
            if self._store is not None and was_deleted(self._location):
                with suppress(Unavailable):
                    self._store.close()
                shutil.rmtree(self._location, ignore_errors=True)
                self._store = self._reader = None

    def _rebuild(self) -> None:
        with holding(self._filling):
            self._reader = None
            self.stored_records = self.stored_records and 0
            self._let_go_if_deleted()
            self._reset()
            self._fill(None)

    def _reset(self) -> None:
        self._opened().reset()

    def _fill(self, desk: str | None, writes: int | None = None) -> int:
        with holding(self._filling):
            self._report(f"Filling {self.name}", 0, None)
            self._let_go_if_deleted()
            # A reader gives each batch once, so it is kept only if what it gave was stored.
            reader, self._reader = self._reader, None
            if reader is None or self._reader_desk not in (None, desk):
                reader, self._reader_desk = self._resume(desk), desk
            stored = 0
            for batch in islice(_joined(reader.batches()), writes):
                require_room(self._location)
                self._write(batch)
                last = {name: event for _, name, event in batch.events}
                reached = {name: codec.stamp_of(event)[1] for name, event in last.items()}
                self._checksums.record(reached | {name: at for at, name, _ in batch.facts})
                stored += len(batch.facts) + len(batch.events)
                self._report(f"Filling {self.name}", stored, None)
                raise_if_cancelled()
            self._reader = reader
            return stored

    @cached_property
    def _checksums(self) -> FactChecksums:
        return FactChecksums(run_folder(self._settings.data) / self._checksums_name, self._log)

    def _log_size(self) -> int:
        return sum(end for topic in self.topics for end in self._log.ends(topic).values())

    def _resume(self, desk: str | None) -> Reader:
        seqs, positions = self._progress()
        for name in seqs if desk is None else seqs.keys() & {desk}:
            if not (self._checksums.match_log(name) and self._log_reaches(name, seqs[name])):
                raise HotstoveError(
                    f"{self.name} holds a history of desk {name!r} that the log does not; if the "
                    "log was emptied or restored, run `hotstove replay --rebuild`"
                )
        return Reader(self._log, desk, seqs, facts_after=positions)

    def _log_reaches(self, desk: str, seq: int) -> bool:
        log, partition = self._log, self._log.partition_of(desk)
        if seq <= last_seq(log, desk):
            return True
        # A power cut can take the log's latest events, which the fold then derives again.
        if not wait_folded(log, partition, log.end(("facts", partition)) - 1, _FOLD_WAIT_S):
            raise Unavailable(
                f"{self.name} is ahead of the fold of desk {desk!r}, and waits for it"
            )
        return seq <= last_seq(log, desk)


class AuditModel(ReadModel["ClickHouse"]):
    name = "clickhouse"
    topics = ("facts", "derived")

    desks: DeskRepository
    _unvetoed: UnvetoedFolds
    _records_when_unvetoed = -TAIL_FACTS

    def fold_unvetoed(self, desk: str, position: int) -> int:
        """Takes the desk's run without the veto a step towards a position. Returns what is left."""
        return self.ownership.call(AuditModel._fold_unvetoed, desk, position)

    def catch_up_unvetoed(self, desk: str | None, most_facts: int) -> None:
        self.ownership.call(AuditModel._catch_up_unvetoed, desk, most_facts // STEP_FACTS + 1)

    def refresh_accounts(self) -> None:
        self.ownership.call(AuditModel._refresh_accounts)

    def accounts_step(self) -> None:
        """Keeps a server's accounts fresh, since others may query it without asking us."""
        if isinstance(self._location, str) and self.ownership.claim():
            self._refresh_accounts()

    def _refresh_accounts(self) -> None:
        with holding(self._filling):
            account_tables.refresh(self._opened(), self.desks)

    def unvetoed_step(self) -> bool:
        """Does for the runs without the veto what `fill_step` does for the log."""
        records = self.stored_records or 0
        if not records or abs(records - self._records_when_unvetoed) < TAIL_FACTS:
            return False
        if not (was_behind := self._catch_up_unvetoed(None, steps=1)):
            self._records_when_unvetoed = records
        return was_behind

    def _fold_unvetoed(self, desk: str, position: int) -> int:
        return self._folds().step(desk, position)

    def _catch_up_unvetoed(self, desk: str | None, steps: int) -> bool:
        return self._folds().catch_up(desk, steps)

    def _folds(self) -> UnvetoedFolds:
        self._opened()
        return self._unvetoed

    def _reset(self) -> None:
        with holding(self._folds().lock):
            self._unvetoed.cache.clear()
            super()._reset()

    def _open(self) -> "ClickHouse":
        from ...sinks.clickhouse.store import ClickHouse

        store = open_or_replace(self._location, partial(ClickHouse, self._location))
        self._unvetoed = UnvetoedFolds(self._log, store)
        return store

    def _progress(self) -> tuple[Mapping[str, int], Mapping[str, int]]:
        progress = self._opened().progress()
        return (
            {desk: reached.seq for desk, reached in progress.items()},
            {desk: reached.position for desk, reached in progress.items()},
        )

    def _write(self, batch: Batch) -> None:
        from ...sinks.clickhouse.bars import split_bars

        bars, others = split_bars(batch.facts)
        self._opened().write(Batch(others, []).decoded_facts(), batch.decoded_events(), bars)


class KnowledgeModel(ReadModel["KnowledgeStore"]):
    name = "qdrant"
    topics = ("derived",)

    def _open(self) -> "KnowledgeStore":
        from ...sinks.qdrant.embeddings import Dense
        from ...sinks.qdrant.store import open_knowledge

        settings = self._settings
        open_store = partial(
            open_knowledge,
            self._location,
            Dense() if settings.embedding == "dense" else None,
            api_key=settings.qdrant_key.get_secret_value() if settings.qdrant_key else None,
            prefix=settings.kafka_prefix,
        )
        return open_or_replace(self._location, open_store)

    def _progress(self) -> tuple[Mapping[str, int], None]:
        return self._opened().progress(), None

    def _write(self, batch: Batch) -> None:
        # Each desk's last event, of whatever kind, tells the store how far it has got.
        last = {record[1]: record for record in batch.events}
        wanted = Batch([], [*batch.only(Knowledge).events, *last.values()])
        self._opened().write(wanted.decoded_events())


def _joined(pages: Iterable[Batch]) -> Iterator[Batch]:
    joined = Batch([], [])
    for count, page in enumerate(pages, 1):
        joined.facts.extend(page.facts)
        joined.events.extend(page.events)
        if count % _PAGES_PER_WRITE == 0:
            yield joined
            joined = Batch([], [])
    if any(joined):
        yield joined
