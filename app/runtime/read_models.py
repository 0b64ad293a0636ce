"""ClickHouse and Qdrant: opened on first use, filled from the log, and shared between processes."""

import shutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from pydantic import SecretStr

from ...schemas import codec
from ...schemas.errors import HotstoveError, Unavailable
from ...streams.log import Log, Topic
from ...streams.reader import Batch, Reader, last_seq
from ..settings import Settings
from .anchors import Anchors
from .logs import named_for_log
from .ownership import Ownership, run_folder
from .progress import OnProgress
from .store_folders import open_or_replace, require_room, was_deleted

if TYPE_CHECKING:
    from ...sinks.clickhouse.store import ClickHouse
    from ...sinks.qdrant.store import KnowledgeStore

Store = TypeVar("Store", "ClickHouse", "KnowledgeStore")

# A write costs much the same whatever its size, and a page of the log is at most a few MiB.
_PAGES_PER_WRITE = 8
_WORTH_NO_PAUSE_RECORDS = 5000


class ReadModel(ABC, Generic[Store]):
    """The public methods run in whichever process owns the store."""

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
        self._anchors_name = f"{name}.anchors"
        self.ownership = Ownership(settings.data, name, self._answer, self._release)
        self._store: Store | None = None
        self._opening = threading.Lock()
        self._filling = threading.RLock()
        self._feed: Reader | None = None
        self._feed_desk: str | None = None
        self._stored_to: int | None = None

    @property
    def store(self) -> Store:
        """Stands in for the store, and passes each call of a method on to its owner."""
        return cast(Store, _StandIn(self.ownership))

    def catch_up(self, desk: str | None = None) -> None:
        """Stores what the log holds now, of one desk or of all."""
        self.ownership.ask(("_catch_up", (desk,), {}))

    def rebuild(self) -> None:
        self.ownership.ask(("_rebuild", (), {}))

    def fill_step(self) -> bool:
        """If this process is or can become the owner, stores a batch. Says whether more waits."""
        if not self.ownership.claim():
            return False
        with self._filling:
            self._stored_to = self._stored_to or 0
            size = self._log_size()
            if self._feed and size == self._stored_to:
                return False
            feed = self._fill(None, writes=1)
            left = feed.lag()
            self._stored_to = size - left
            return left >= _WORTH_NO_PAUSE_RECORDS

    def lag(self) -> int | None:
        """About how many records are not stored yet, if this process keeps the store filled."""
        return None if self._stored_to is None else self._log_size() - self._stored_to

    @abstractmethod
    def _open(self) -> Store: ...

    @abstractmethod
    def _progress(self) -> tuple[Mapping[str, int], Mapping[str, int] | None]:
        """Each desk's last stored seq, and its last stored position if facts are stored."""

    @abstractmethod
    def _write(self, batch: Batch) -> None: ...

    def _answer(self, request: tuple[str, tuple[Any, ...], dict[str, Any]]) -> Any:
        method, arguments, keywords = request
        target = self if method.startswith("_") else self._opened()
        return getattr(target, method)(*arguments, **keywords)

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
        """So that the next use makes a new folder, and fills it from the start."""
        with self._opening:
            if self._store is not None and was_deleted(self._location):
                with suppress(Unavailable):
                    self._store.close()
                shutil.rmtree(self._location, ignore_errors=True)
                self._store = self._feed = None

    def _catch_up(self, desk: str | None) -> None:
        with self._filling:
            self._fill(desk)

    def _rebuild(self) -> None:
        with self._filling:
            self._feed = None
            self._stored_to = self._stored_to and 0
            self._let_go_if_deleted()
            self._opened().reset()
            self._fill(None)

    def _fill(self, desk: str | None, writes: int | None = None) -> Reader:
        self._report(f"Filling {self.name}", 0, None)
        self._let_go_if_deleted()
        # A feed gives each batch once, so it is kept only if what it gave was stored.
        feed, self._feed = self._feed, None
        if feed is None or self._feed_desk not in (None, desk):
            feed, self._feed_desk = self._resume(desk), desk
        stored = 0
        for batch in islice(_joined(feed.batches()), writes):
            require_room(self._location)
            self._write(batch)
            reached = {desk: codec.stamp_of(event)[1] for _, desk, event in batch.events}
            self._anchors.note(reached | {desk: position for position, desk, _ in batch.facts})
            stored += len(batch.facts) + len(batch.events)
            self._report(f"Filling {self.name}", stored, None)
        self._feed = feed
        return feed

    @cached_property
    def _anchors(self) -> Anchors:
        return Anchors(run_folder(self._settings.data) / self._anchors_name, self._log)

    def _log_size(self) -> int:
        log = self._log
        return sum(log.end((topic, part)) for topic in self.topics for part in log.partitions())

    def _resume(self, desk: str | None) -> Reader:
        seqs, positions = self._progress()
        for name in seqs if desk is None else seqs.keys() & {desk}:
            if not self._anchors.holds(name) or seqs[name] > last_seq(self._log, name):
                raise HotstoveError(
                    f"{self.name} holds a history of desk {name!r} that the log does not; if the "
                    "log was emptied or restored, run `hotstove replay --rebuild`"
                )
        return Reader(self._log, desk, seqs, facts_after=positions)


class AuditModel(ReadModel["ClickHouse"]):
    name = "clickhouse"
    topics = ("facts", "derived")

    def _open(self) -> "ClickHouse":
        from ...sinks.clickhouse.store import ClickHouse

        return open_or_replace(self._location, partial(ClickHouse, self._location))

    def _progress(self) -> tuple[Mapping[str, int], Mapping[str, int]]:
        progress = self._opened().progress()
        return (
            {desk: reached.seq for desk, reached in progress.items()},
            {desk: reached.position for desk, reached in progress.items()},
        )

    def _write(self, batch: Batch) -> None:
        self._opened().write(batch.decoded_facts(), batch.decoded_events())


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
        self._opened().write(batch.decoded_events())


class _StandIn:
    def __init__(self, ownership: Ownership) -> None:
        self._ownership = ownership

    def __getattr__(self, method: str) -> Any:
        return lambda *arguments, **keywords: self._ownership.ask((method, arguments, keywords))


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
