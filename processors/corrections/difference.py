"""A restatement emits only what has changed: reversals, corrections, and then the new events.

A reversal sets right a consumer that knows nothing of corrections. The correction that follows
withdraws it again, so one that does know is left with just what the restated facts derive.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import zip_longest
from typing import NamedTuple

from ...schemas import codec
from ...schemas.agents import AgentState, Instinct, Memory
from ...schemas.audit import RuleStanding
from ...schemas.base import Derived
from ...schemas.corrections import Correction
from ...schemas.decisions import Decision, Review
from ...schemas.halts import Breach, LimitState, TradingState
from ...schemas.knowledge import Knowledge
from ...schemas.rejections import Notice, Rejected
from ...schemas.social import FactCheck, Reputation
from ...schemas.trading import Outcome, PaperFill, PaperSignal
from ..agents.instincts import band_of, instinct_of
from ..agents.records import AgentRecord
from ..audit.standings import standing_event
from ..core.policies import policy_of
from ..core.state import DeskState
from ..core.step import FoldStep
from ..core.wording import listed
from ..knowledge.learning import named_chunks
from ..limits import restated
from ..social.reputation import label_of, score_of

Subject = tuple[object, ...]

_ON_RECORD = frozenset({Decision, Review, PaperSignal, PaperFill})
_PUBLIC = (FactCheck, Reputation)
# The events of one subject form a sequence whose last says how things are. Any kind that is not
# listed has one sequence for each agent.
_SUBJECTS: dict[type[Derived], tuple[str, ...]] = {
    Outcome: ("id",),
    FactCheck: ("claim",),
    Knowledge: ("source", "key"),
    Instinct: ("agent", "name"),
    RuleStanding: ("agent", "rule"),
    Memory: ("agent", "line"),
    Notice: ("agent", "code", "symbol"),
    Rejected: ("position",),
    # Each of these is its own subject, so that none is announced again for the sake of another.
    Breach: ("fill",),
    LimitState: ("agent", "limit", "tripped", "time"),
    TradingState: ("agent", "halted", "by", "time"),
}
UNSTAMPED = {"desk": "", "seq": 0, "position": -1, "cause": ""}
_WITHDRAWN_PER_EVENT = 1000
_VOIDED_PER_EVENT = 20_000


class Trace(NamedTuple):
    """Holds what it takes to compare, withdraw and reverse an event."""

    slot: int
    seq: int
    subject: Subject
    content: bytes
    agent: str | None  # None if any agent may see it
    kept: Reputation | Instinct | None


def trace_of(slot: int, event: Derived) -> Trace | None:
    """Gives None for an event that no restatement withdraws."""
    if type(event) in _ON_RECORD:
        return None
    fields = event.__dict__
    subject = (type(event), *map(fields.get, _SUBJECTS.get(type(event), ("agent",))))
    content = blake2b(codec.encode(event.model_copy(update=UNSTAMPED)), digest_size=12).digest()
    if isinstance(event, LimitState | TradingState):
        content = b""  # Its figures stand as they were announced, as a decision's do.
    agent = None if isinstance(event, _PUBLIC) else fields.get("agent")
    kept = event if type(event) is Reputation or type(event) is Instinct else None
    return Trace(slot, event.seq, subject, content, agent, kept)


def compare(
    stood: Iterable[Trace], stands: Iterable[Trace]
) -> tuple[list[int | None], list[Trace]]:
    """Gives the seq under which each new event is written already, and the old ones that go."""
    sequences: dict[Subject, list[Trace]] = defaultdict(list)
    for old in stood:
        sequences[old.subject].append(old)
    same: dict[Subject, int] = defaultdict(int)
    parted: set[Subject] = set()
    seqs: list[int | None] = []
    for new in stands:
        olds, count = sequences.get(new.subject, ()), same[new.subject]
        if new.subject in parted or count == len(olds) or olds[count].content != new.content:
            parted.add(new.subject)
            seqs.append(None)
        else:
            same[new.subject] += 1
            seqs.append(olds[count].seq)
    gone = (old for subject, olds in sequences.items() for old in olds[same[subject] :])
    return seqs, sorted(gone, key=lambda old: old.seq)


def reversals(
    before: FoldStep, after: FoldStep, gone: list[Trace], renewed: set[Subject]
) -> Iterator[Derived]:
    """Takes back points, and says how things are wherever no new event will."""
    state = after.state

    def agent_of(name: object, step: FoldStep = after) -> AgentRecord:
        return step.state.agents.get(str(name)) or AgentRecord(str(name))

    for old in gone:
        if type(old.kept) is Reputation:
            score = score_of(state, agent_of(old.kept.agent))
            undone = {"points": -old.kept.points, "expired": not old.kept.expired, "score": score}
            yield old.kept.model_copy(update={**undone, "label": label_of(state, score)})
    last = {old.subject: old for old in gone if old.subject not in renewed}
    yield from _brakes(before.state, state, last, renewed)
    for _, name, rule in dict.fromkeys(o.subject for o in gone if o.subject[0] is RuleStanding):
        stood, stands = (
            standing_event(step.state, agent_of(name, step), str(rule), "has a corrected record")
            for step in (before, after)
        )
        if stood.status != stands.status:
            yield stands
    chunks = [
        named_chunks(step, [s[1:] for s in last if s[0] is Knowledge]) for step in (before, after)
    ]
    for (kind, *names), old in last.items():
        policy = policy_of(state, str(names[0]))
        if kind is Knowledge:
            was, now = (each.get(tuple(names)) for each in chunks)
            if chunk := now or was:
                yield chunk.model_copy(update={"action": "write" if now else "expire"})
        elif kind is AgentState:
            previous, name = agent_of(names[0], before).state, agent_of(names[0]).state
            if name != previous:
                clock, why = getattr(policy.states.clocks, name), "its past was corrected"
                yield AgentState(
                    agent=names[0], state=name, previous=previous, clock=clock, why=why
                )
        elif type(old.kept) is Instinct and old.kept.name in policy.instincts:
            instinct = instinct_of(policy, agent_of(old.kept.agent), old.kept.name)
            counts = {
                "score": instinct.score,
                "activations": instinct.activations,
                "wins": instinct.wins,
                "pnl": listed(instinct.pnl) or None,
            }
            yield old.kept.model_copy(update={**counts, "band": band_of(policy, instinct.score)})


def _brakes(
    before: DeskState, after: DeskState, gone: Iterable[Subject], renewed: set[Subject]
) -> Iterator[Derived]:
    """Tells of each halt and trip that the restatement has ended or brought back."""
    told: set[Subject] = {subject[:3] for subject in renewed if subject[0] is TradingState}
    told |= {subject[:4] for subject in renewed if subject[0] is LimitState}
    for kind, name, *rest in gone:
        agent = None if name is None else str(name)
        if kind is TradingState:
            was, now = (restated.trading_state(each, agent) for each in (before, after))
            if was.halted != now.halted and (kind, agent, now.halted) not in told:
                told.add((kind, agent, now.halted))
                yield now
        elif kind is LimitState:
            old, new = (restated.limit_state(each, agent, str(rest[0])) for each in (before, after))
            if old.tripped != new.tripped and (kind, agent, new.limit, new.tripped) not in told:
                told.add((kind, agent, new.limit, new.tripped))
                yield new


def corrections(gone: list[Trace], voided: list[int]) -> Iterator[Correction]:
    by_agent: dict[str | None, list[Trace]] = defaultdict(list, {None: []})
    for old in gone:
        by_agent[old.agent].append(old)
    for agent in sorted(by_agent, key=lambda name: name or ""):
        olds, places = by_agent[agent], [] if agent else voided
        size, most = _WITHDRAWN_PER_EVENT, _VOIDED_PER_EVENT
        for some, facts in zip_longest(
            [olds[at : at + size] for at in range(0, len(olds), size)],
            [places[at : at + most] for at in range(0, len(places), most)],
        ):
            yield Correction(
                agent=agent,
                outcomes=[str(old.subject[1]) for old in some or () if old.subject[0] is Outcome],
                withdrawn=[old.seq for old in some or ()],
                voided=facts or [],
            )
