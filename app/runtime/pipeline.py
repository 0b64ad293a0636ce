"""The whole pipeline as one object, which every command and route works through."""

import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ...processors.decisions import signals
from ...processors.strategies import with_strategy_version
from ...processors.views.context import agent_context
from ...processors.views.desk import desk_view
from ...schemas import codec
from ...schemas.agents import Agent
from ...schemas.base import Derived, Fact
from ...schemas.clock import now
from ...schemas.decisions import Decision, Override
from ...schemas.errors import BadInput, HotstoveError, Unavailable
from ...schemas.jsonl import to_fact
from ...schemas.knowledge import Observation
from ...schemas.market import Tick
from ...schemas.policy import PolicyChange
from ...schemas.rejections import Rejected
from ...schemas.times import to_iso
from ...sources.feeds.wallet import without_secrets
from ...streams import replay, worker
from ...streams.desk import Desk, Replica, desk_at
from ...streams.facts import desks, read_facts
from ...streams.log import STRAY_DESK, Log
from ...streams.reader import Reader
from ..settings import Settings
from .errors import NotFound
from .logs import open_log
from .progress import OnProgress
from .read_models import AuditModel, KnowledgeModel

if TYPE_CHECKING:
    from ...sinks.clickhouse.store import ClickHouse
    from ...sinks.qdrant.brief import Brief

_BATCH_FACTS = 5000
_BATCH_BYTES = 4 * 1024 * 1024
_REPLICAS = 128
_REJECTIONS_SHOWN = 5

Written = tuple[int, list[range]]  # How many facts, and the positions that they lie among.


class Appended(NamedTuple):
    """`appended` leaves out the rejected facts, though the log keeps those too."""

    appended: int
    rejected: int
    first_rejections: list[Rejected]


@contextmanager
def open_pipeline(
    settings: Settings, report: OnProgress = lambda stage, done, total: None
) -> Iterator["Pipeline"]:
    with ExitStack() as opened:
        pipeline = Pipeline(settings, opened.enter_context(open_log(settings)), report)
        for model in pipeline.read_models:
            opened.callback(model.ownership.close)
        yield pipeline


class Pipeline:
    """Safe to share between threads, and to use beside any other process."""

    def __init__(self, settings: Settings, log: Log, report: OnProgress) -> None:
        self.settings = settings
        self.log = log
        self._report = report
        self._audit = AuditModel(settings, log, settings.clickhouse_url, report)
        self._knowledge = KnowledgeModel(settings, log, settings.qdrant_url, report)
        self.read_models = (self._audit, self._knowledge)
        self._replicas: dict[str, tuple[Replica, threading.RLock]] = {}
        self._replicas_lock = threading.Lock()
        self.before_submit: Callable[[str], None] = lambda desk: None

    # Writing

    def submit(self, desk: str, facts: Iterable[Fact]) -> list[int]:
        """Appends facts, none if one is bad, and returns their positions once they are durable."""
        received = now()
        encoded = [codec.encode(_stamped(fact, received)) for fact in facts]
        self.before_submit(desk)
        return self.log.append(desk, encoded)

    def write(self, desk: str, facts: Iterable[Fact]) -> Written:
        """Appends any number of checked facts in bounded memory."""
        total = len(facts) if isinstance(facts, Sized) else None
        written, spans = 0, []
        for batch in _batches(facts):
            positions = self.log.append(desk, batch)
            spans.append(range(positions[0], positions[-1] + 1))
            written += len(batch)
            self._report("Appending", written, total)
        return written, spans

    def append(self, desk: str, facts: Iterable[Fact]) -> Appended:
        return self.settled(desk, partial(self.write, desk, facts))

    def settled(self, desk: str, write: Callable[[], Written]) -> Appended:
        """What became of the facts that `write` appends, once they can be queried."""
        news = Reader.from_now(self.log, desk)
        written, spans = write()
        try:
            self.settle(desk)
        except HotstoveError as error:
            raise Unavailable(f"the facts are safe in the log, but {error}") from error
        rejected, first = 0, list[Rejected]()
        for event in news.backlog():
            if type(event) is Rejected and any(event.position in span for span in spans):
                rejected += 1
                first = [*first, event][:_REJECTIONS_SHOWN]
        return Appended(written - rejected, rejected, first)

    def change_policy(self, desk: str, changes: Mapping[str, Any]) -> None:
        """Appends a policy fact with those of the values that differ from the desk's."""
        with self.reading(desk) as view:
            policy, facts = view.fold.state.policy, view.facts
        before, after = policy.flat(), policy.changed(changes).flat()
        if differing := {k: v for k, v in changes.items() if before.get(k, ...) != after[k]}:
            fact = PolicyChange(time=self._present(desk), set=differing)
            # Ids feed the digest, so this one is not random.
            self._submit_one(desk, fact.model_copy(update={"id": f"{fact.identity()}-{facts}"}))

    def honour_variables(self, desk: str) -> None:
        """Brings the desk's policy into line with the KNOWLEDGE_* and AI_* variables."""
        if values := self.settings.policy_values():
            self.change_policy(desk, values)

    def override(self, desk: str, signal: str, allow: bool, by: str, reason: str) -> Decision:
        with self.reading(desk) as view:
            if signals.find(view.fold.state, signal) is None:
                raise NotFound(
                    f"desk {desk!r} has no recent signal {signal[:140]!r}; "
                    "`hotstove tail --kind decision` shows the latest ones"
                )
        said = {"signal": signal, "allow": allow, "by": by, "reason": reason}
        fact = to_fact({"kind": Override.kind, "time": to_iso(self._present(desk)), **said})
        events = self._submit_one(desk, fact)
        return next(e for e in events if isinstance(e, Decision) and e.signal == signal)

    def _present(self, desk: str) -> int:
        # Dated now, a command would carry a backtest's clock forward by years.
        with self.reading(desk) as view:
            return now() if view.fold.state.live else view.fold.state.clock

    def _submit_one(self, desk: str, fact: Fact) -> list[Derived]:
        news = Reader.from_now(self.log, desk)
        (position,) = self.log.append(desk, [codec.encode(_stamped(fact, now()))])
        worker.settle(self.log, desk, position)
        events = [event for event in news.backlog() if event.position == position]
        for event in events:
            if isinstance(event, Rejected):
                raise BadInput(f"the desk rejected this {fact.kind}: {event.message}")
        return events

    # Catching up

    def fold(self, desk: str | None = None) -> None:
        """Returns once a desk's facts, or all desks', are folded: by a worker, or else here."""
        for name in _one_desk_per_partition(self.log) if desk is None else [desk]:
            worker.settle(self.log, name, on_progress=partial(self._report, "Folding"))

    def settle(self, desk: str | None = None) -> None:
        """Returns once a desk, or every desk, is folded and in both read models."""
        self.fold(desk)
        for model in self.read_models:
            model.catch_up(desk)

    def rebuild(self) -> None:
        """Brings the derived events to this version of the rules, and refills the read models."""
        replay.rebuild(self.log, partial(self._report, "Folding"))
        for model in self.read_models:
            model.rebuild()

    # Reading

    def desks(self) -> list[str]:
        return desks(self.log)

    def facts(self, desk: str) -> Iterator[Fact]:
        return (fact for _, fact in read_facts(self.log, desk))

    def derived(self, desk: str, after_seq: int = 0) -> Iterator[Derived]:
        return Reader(self.log, desk, after_seq).backlog()

    @contextmanager
    def reading(self, desk: str, position: int | None = None) -> Iterator[Desk]:
        """The desk after all its facts, or at least those through `position`.

        Change nothing, and be brief: the desk's other readers wait.
        """
        with self._replicas_lock:
            entry = self._replicas.pop(desk, None) or (Replica(self.log, desk), threading.RLock())
            self._replicas[desk] = entry
            if len(self._replicas) > _REPLICAS:
                del self._replicas[next(iter(self._replicas))]  # The least recently read.
        replica, lock = entry
        with lock:
            view = replica.refresh(None if position is None else position + 1)
            if not view.facts:  # A name that anybody may ask for must not push out a real desk.
                with self._replicas_lock:
                    self._replicas.pop(desk, None)
            yield view

    def state(self, desk: str, at: int | None = None) -> dict[str, Any]:
        if at is not None:
            return _state_object(desk_at(self.log, desk, at))
        with self.reading(desk) as view:
            return _state_object(view)

    @property
    def audit(self) -> "ClickHouse":
        """The audit trail as far as it is filled."""
        return self._audit.store

    def audited(self, desk: str | None = None) -> "ClickHouse":
        """The audit trail, once it holds all that the log has of a desk, or of every desk."""
        self.fold(desk)
        self._audit.catch_up(desk)
        return self.audit

    def brief(
        self,
        desk: str,
        symbol: str | None,
        chain: str | None = None,
        text: str | None = None,
        at: Derived | None = None,
        agent: str | None = None,
    ) -> "Brief":
        """The knowledge brief now, or with nothing that was written after the event `at`.

        For an agent, it leaves out what is private to the others.
        """
        with self.reading(desk) as view:
            state = view.fold.state
            clock, seq = (state.clock, state.seq) if at is None else (at.time, at.seq)
            policy = state.policy
        self.fold(desk)
        self._knowledge.catch_up(desk)
        return self._knowledge.store.brief(
            desk, symbol, chain, clock, policy, text, seq, agent=agent
        )

    def context(self, desk: str, agent: str, *, may_be_new: bool = False) -> dict[str, Any]:
        """An unknown name is taken for a slip, unless the agent `may_be_new`."""
        with self.reading(desk) as view:
            if not may_be_new and agent not in view.fold.state.agents:
                raise NotFound(
                    f"desk {desk!r} has no agent {agent[:140]!r}; `hotstove state` lists them"
                )
        knowledge = self.brief(desk, None, agent=agent).text
        with self.reading(desk) as view:
            return agent_context(view.fold.state, agent, knowledge)


def prepared(fact: Fact) -> Fact:
    """A fact as it may enter the log: a strategy with its version, a wallet with no secrets."""
    if type(fact) is Agent:
        return with_strategy_version(fact)
    return without_secrets(fact) if type(fact) is Observation else fact


def _stamped(fact: Fact, received: int) -> Fact:
    missing: dict[str, Any] = {"received": received} if fact.received is None else {}
    if fact.id is None and not (type(fact) is Tick and fact.interval_s):
        missing["id"] = f"{fact.kind}-{uuid.uuid4().hex}"
    fact = prepared(fact)
    return fact.model_copy(update=missing) if missing else fact


def _batches(facts: Iterable[Fact]) -> Iterator[Sequence[bytes]]:
    batch, size = [], 0
    for fact in facts:
        batch.append(codec.encode(_stamped(fact, now())))
        size += len(batch[-1])
        if len(batch) == _BATCH_FACTS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _one_desk_per_partition(log: Log) -> list[str]:
    return [p if isinstance(p, str) else f"{STRAY_DESK}{p}" for p in log.partitions()]


def _state_object(view: Desk) -> dict[str, Any]:
    return {"desk": view.name, "digest": view.digest, **desk_view(view.fold.state)}
