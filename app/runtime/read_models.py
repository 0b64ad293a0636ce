"""Opens ClickHouse and Qdrant on first use, fills them from the log, and shares them."""

import shutil
import threading
from abc import abstractmethod
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from cachetools import LRUCache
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
from .shares import Scope, Share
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
_SERVER_CURSORS = 8

# These are each desk's last stored seq, and its last stored position if facts are stored.
_Progress = tuple[Mapping[str, int], Mapping[str, int] | None]


class _Cursor(NamedTuple):
    """A reader goes on from where it stopped, as long as the store is as it was `left`."""

    reader: Reader
    left: tuple[int | None, _Progress | None]  # its generation and progress


class ReadModel(Callee[Store]):
    """Its calls get the store, in whichever process owns it. The private methods run there too.

    A folder is filled by its owner. A server is filled by every service, each for its share.
    """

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
        self._share: Share | None = None
        if url is not None:
            self._location = url.get_secret_value()
            self._share = Share(log, self.name, self._location)
            name += f"-{sha256(self._location.encode()).hexdigest()[:8]}"
        self.checksums_path = settings.data / "run" / f"{name}.anchors"
        self.ownership = Ownership[Any](settings.data, name, self, self._release)
        self.stored_records: int | None = None  # It is known only where a service fills the store.
        self._counted: Scope | None = None  # what that count is of
        self._store: Store | None = None
        self._opening = threading.Lock()
        self._filling = threading.RLock()
        self._cursors = LRUCache[Scope, _Cursor](_SERVER_CURSORS if self._share else 1)

    @property
    def exists(self) -> bool:
        """An embedded store is made when it is first needed."""
        return isinstance(self._location, str) or self._location.exists()

    def send(self, request: Request[Store]) -> Generator[Any, None, None]:
        return self.ownership.stream(type(self)._on_store, request)

    def catch_up(self, desk: str | None = None) -> int:
        """Stores what the log holds now, of one desk or of all, and counts the new records."""
        return self.ownership.call(type(self)._catch_up, desk)

    def rebuild(self) -> None:
        self.ownership.call(type(self)._rebuild)

    def fill_step(self) -> bool:
        """Stores a batch of what is this process's to fill, and says whether more waits."""
        if not (self._share or self.ownership.claim()):
            return False
        self.stored_records = self.stored_records or 0
        if self._share is None:
            return self._fill_own()
        self._require_writable()
        with self._share.held():
            return self._fill_own()

    def close(self) -> None:
        self.ownership.close()
        self._release()  # One that fills a share need not be the owner.

    def lag(self) -> int | None:
        """Says about how many records this service has yet to store, if it fills the store."""
        return None if self.stored_records is None else self._log_size() - self.stored_records

    @abstractmethod
    def _open(self) -> Store: ...

    @abstractmethod
    def _progress(self) -> _Progress: ...

    @abstractmethod
    def _write(self, batch: Batch, generation: int | None) -> None: ...

    @property
    def _own(self) -> Scope:
        """Gives what `fill_step` fills."""
        return self._share.scope if self._share else Scope()

    def _require_writable(self) -> None:
        self._opened()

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
            if self._share:
                self._share.leave()
            store, self._store = self._store, None
            if store is not None:
                store.close()

    def _let_go_if_deleted(self) -> None:
        """The next use then makes a new folder, and fills it from the start."""
        with self._opening:
            if self._store is not None and was_deleted(self._location):
                with suppress(Unavailable):
                    self._store.close()
                shutil.rmtree(self._location, ignore_errors=True)
                self._store = None
                self._cursors.clear()

    def _rebuild(self) -> None:
        with holding(self._filling):
            self._cursors.clear()
            self.stored_records = self.stored_records and 0
            self._let_go_if_deleted()
            self._reset()
            self.checksums_path.unlink(missing_ok=True)
            self._fill(Scope())

    def _reset(self) -> None:
        self._opened().reset()

    def _fill_own(self) -> bool:
        with self._filling:
            own, size = self._own, self._log_size()
            if own in self._cursors and (own, size) == (self._counted, self.stored_records):
                return False
            self._fill(own, writes=1)
            left = self._cursors[own].reader.lag()
            self._counted, self.stored_records = own, size - left
            return left >= _WORTH_NO_PAUSE_RECORDS

    def _catch_up(self, desk: str | None) -> int:
        with holding(self._filling):
            own = self._own
            is_own = desk is not None and own in self._cursors and own.has(self._log, desk)
            return self._fill(own if is_own else Scope(desk))

    def _fill(self, scope: Scope, writes: int | None = None) -> int:
        self._report(f"Filling {self.name}", 0, None)
        self._let_go_if_deleted()
        # A reader gives each batch once, so it is kept only if what it gave was stored.
        cursor = self._cursors.pop(scope, None)
        generation, _ = found = self._shared_progress(scope)
        reader = cursor.reader if cursor and cursor.left == found else self._resume(scope)
        stored = 0
        for batch in islice(_joined(reader.batches()), writes):
            require_room(self._location)
            self._write(batch, generation)
            last = {name: event for _, name, event in batch.events}
            reached = {name: codec.stamp_of(event)[1] for name, event in last.items()}
            self._checksums.record(reached | {name: at for at, name, _ in batch.facts})
            stored += len(batch.facts) + len(batch.events)
            self._report(f"Filling {self.name}", stored, None)
            raise_if_cancelled()
        left = self._shared_progress(scope) if stored else found
        if left[0] != generation:  # Another process has emptied the store meanwhile.
            return self._fill(scope, writes)
        self._cursors[scope] = _Cursor(reader, left)
        return stored

    def _shared_progress(self, scope: Scope) -> tuple[int | None, _Progress | None]:
        """Returns the generation and progress on a server, which others may move on or empty."""
        if self._share is None:
            return None, None
        return self._opened().generation(), self._progress_in(scope)

    def _progress_in(self, scope: Scope) -> _Progress:
        seqs, positions = self._progress()
        seqs = {desk: seq for desk, seq in seqs.items() if scope.has(self._log, desk)}
        return seqs, None if positions is None else {desk: positions[desk] for desk in seqs}

    @cached_property
    def _checksums(self) -> FactChecksums:
        run_folder(self._settings.data)
        return FactChecksums(self.checksums_path, self._log)

    def _log_size(self) -> int:
        return sum(end for topic in self.topics for end in self._log.ends(topic).values())

    def _resume(self, scope: Scope) -> Reader:
        seqs, positions = self._progress_in(scope)
        beyond = (desk for desk, seq in seqs.items() if not self._log_reaches(desk, seq))
        if foreign := self._checksums.first_mismatch(seqs) or next(beyond, None):
            raise HotstoveError(
                f"{self.name} holds a history of desk {foreign!r} that the log does not; if the "
                "log was emptied or restored, run `hotstove replay --rebuild`"
            )
        return Reader(
            self._log, scope.desk, seqs, facts_after=positions, partitions=scope.partitions
        )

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
        steps = most_facts // STEP_FACTS + 1
        self.ownership.call(AuditModel._catch_up_unvetoed, Scope(desk), steps)

    def is_read_only(self) -> bool:
        return self._share is not None and self.call(attrgetter("is_read_only"))

    def refresh_accounts(self) -> None:
        self.ownership.call(AuditModel._refresh_accounts, Scope())

    def accounts_step(self) -> None:
        """Keeps a server's accounts fresh, since others may query it without asking us."""
        if self._own.partitions:
            self._refresh_accounts(self._own)

    def _refresh_accounts(self, scope: Scope) -> None:
        with holding(self._filling):
            account_tables.refresh(self._opened(), self.desks, partial(scope.has, self._log))

    def unvetoed_step(self) -> bool:
        """Does for the runs without the veto what `fill_step` does for the log."""
        records = self.stored_records or 0
        if not records or abs(records - self._records_when_unvetoed) < TAIL_FACTS:
            return False
        if not (was_behind := self._catch_up_unvetoed(self._own, steps=1)):
            self._records_when_unvetoed = records
        return was_behind

    def _fold_unvetoed(self, desk: str, position: int) -> int:
        return self._folds().step(desk, position)

    def _catch_up_unvetoed(self, scope: Scope, steps: int) -> bool:
        return self._folds().catch_up(scope, steps)

    def _require_writable(self) -> None:
        if self._opened().is_read_only:
            raise Unavailable(
                "the login in HOTSTOVE_CLICKHOUSE_URL may only read, so this process fills "
                "nothing; give it one that may write"
            )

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

    def _write(self, batch: Batch, generation: int | None) -> None:
        from ...sinks.clickhouse.bars import split_bars

        bars, others = split_bars(batch.facts)
        facts = Batch(others, []).decoded_facts()
        self._opened().write(facts, batch.decoded_events(), bars, generation)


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

    def _write(self, batch: Batch, generation: int | None) -> None:
        # Each desk's last event, of whatever kind, tells the store how far it has got.
        last = {record[1]: record for record in batch.events}
        wanted = Batch([], [*batch.only(Knowledge).events, *last.values()])
        self._opened().write(wanted.decoded_events(), generation)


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
