"""Gathers what the audit trail holds on one signal, trade, claim or void."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ..processors.ledger.records import MAX_LISTED_FILLS
from ..schemas.agents import Instinct
from ..schemas.base import Event, Record
from ..schemas.corrections import Void
from ..schemas.decisions import Decision, Override, Review, Verdict
from ..schemas.halts import Breach, LimitState, TradingState
from ..schemas.jsonl import to_object
from ..schemas.social import Claim, FactCheck, Reputation
from ..schemas.trading import Fill, OrderFailed, Outcome, PaperFill, PaperSignal, Position, Signal
from ..sinks.clickhouse.history import History

if TYPE_CHECKING:
    from ..sinks.clickhouse.store import ClickHouse

Found = TypeVar("Found", bound=Event)

_ABOUT_A_SIGNAL = (
    "review",
    "verdict",
    "decision",
    "override",
    "fill",
    "order_failed",
    "outcome",
    "instinct",
    "breach",
)


_VOIDED_FACTS_SHOWN = 10
_FACTS_SHOWN = 100
_TRIPS_SEARCHED = 1000


class Voiding(Record):
    """A void, with the first of those of its facts that bear on what is being explained."""

    void: Void
    facts: list[dict[str, Any]]


class SignalExplanation(Record):
    """`signal` is null for an advisory decision, and `decision` while the advisor is thinking.

    `fills` holds the signal's own and the rest of their round trip. `outcome` is that round trip
    once it has closed, or else the signal's shadow. `brakes` holds the halt or the tripped limit
    that refused it.
    """

    id: str
    signal: Signal | PaperSignal | None
    decision: Decision | None
    superseded: list[Decision]
    overrides: list[Override]
    review: Review | None
    verdict: Verdict | None
    failed_orders: list[OrderFailed]
    fills: list[Fill | PaperFill]
    outcome: Outcome | None
    instincts: list[Instinct]
    voids: list[Voiding] = []
    breaches: list[Breach] = []
    brakes: list[TradingState | LimitState] = []


class TradeExplanation(Record):
    """No decision stands behind this trade, as when a `position` fact opened it.

    `outcome` is null while it is open. `positions` and `fills` are then the latest facts of it.
    """

    id: str
    agent: str
    symbol: str
    positions: list[Position]
    fills: list[Fill | PaperFill]
    outcome: Outcome | None
    voids: list[Voiding] = []


class ClaimExplanation(Record):
    """For a callout, `disputed` is its target, and `fact_check` is the check of that."""

    id: str
    claim: Claim
    disputed: Claim | None
    fact_check: FactCheck | None
    fills: list[Fill | PaperFill]
    callouts: list[Claim]
    reputation: list[Reputation]
    voids: list[Voiding] = []


class VoidExplanation(Record):
    """The id is that of a void, or of a voided fact that no decision or claim stands for."""

    id: str
    voids: list[Voiding]


Story = SignalExplanation | TradeExplanation | ClaimExplanation
Explanation = Story | VoidExplanation


def explain(
    audit: "ClickHouse", desk: str, id: str, position: int | None = None
) -> Explanation | None:
    """Explains the signal, claim or void with this id, from what the log held through `position`.

    The id of a fill or an outcome leads to its signal, or with none to its trade.
    """
    history = History(audit, desk, position)
    found = _standing(history, id) or _decided(history, id)
    ids, outcomes = {id}, {id}
    if found is not None:
        ids.add(found.id)
        outcomes.update(f"trade-{fill.id}" for fill in found.fills)
    if isinstance(found, SignalExplanation | TradeExplanation) and found.outcome:
        outcomes.add(found.outcome.id)
    voided = audit.voided(desk, position, ids, outcomes, _VOIDED_FACTS_SHOWN)
    voids = [Voiding(void=void, facts=list(map(to_object, facts))) for void, facts in voided]
    if found is None:
        return VoidExplanation(id=id, voids=voids) if voids else None
    if isinstance(found, SignalExplanation) and found.signal is None:  # It may have been voided.
        signals = (
            f for _, facts in voided for f in facts if type(f) is Signal and f.id == found.id
        )
        found = found.model_copy(update={"signal": next(signals, None)})
    return found.model_copy(update={"voids": voids})


def _standing(history: History, id: str) -> Story | None:
    named = _first(history.events(["signal", "claim", "fill", "position", "outcome"], id=[id]))
    if isinstance(named, Claim):
        return _claim(history, id, named)
    if isinstance(named, Signal | PaperSignal):
        return _signal(history, id, named)
    if isinstance(named, Position):
        return _by_trade(history, id, named)
    if not isinstance(named, Fill | PaperFill | Outcome):
        return None
    if isinstance(named, Outcome):
        return _closed(history, id, named)
    return _decided(history, named.signal) or _decided(history, id) or _by_trade(history, id, named)


def _by_trade(history: History, id: str, fact: Fill | PaperFill | Position) -> Story:
    """A position, or an exit that named no signal, has no decision. Its round trip may have."""
    held = {"agent": fact.agent, "symbol": fact.symbol}
    if listing := _all(history.events(["outcome"], fills=[id]), Outcome):
        return _closed(history, id, listing[0])
    for trip in history.latest("outcome", _TRIPS_SEARCHED, since=fact.time, shadow=False, **held):
        # An outcome lists no position fact, and only its first fills.
        may_lack_it = isinstance(fact, Position) or len(trip.fills) == MAX_LISTED_FILLS
        if may_lack_it and trip.opened_at <= fact.time <= trip.closed_at:
            return _closed(history, id, trip)
    return _still_open(history, id, fact)


def _closed(history: History, id: str, trip: Outcome) -> Story:
    if decided := _decided(history, trip.signal):
        return decided
    held = {"agent": trip.agent, "symbol": trip.symbol}
    stated = history.latest("position", _TRIPS_SEARCHED, since=trip.opened_at, **held)
    return TradeExplanation(
        id=id,
        agent=trip.agent,
        symbol=trip.symbol,
        positions=[each for each in stated if each.time <= trip.closed_at][:_FACTS_SHOWN],
        fills=_fills(history, trip.fills),
        outcome=trip,
    )


def _still_open(history: History, id: str, fact: Fill | PaperFill | Position) -> Story:
    """Gathers the facts since the agent's last round trip in the symbol, and finds their entry."""
    held = {"agent": fact.agent, "symbol": fact.symbol}
    last = _first(history.latest("outcome", 1, shadow=False, **held))
    since, done = (last.closed_at, last.fills) if last else (None, [])
    facts = [
        each
        for each in history.events(["position", "fill"], since=since, latest=_FACTS_SHOWN, **held)
        if isinstance(each, Fill | PaperFill | Position) and _holding(each) == _holding(fact)
        if each.id not in done and not (isinstance(each, Position) and each.time == since)
    ]
    facts = facts if fact in facts else [fact]
    fills, first = _only_fills(facts), facts[0]
    if not isinstance(first, Position):
        entry = _decided(history, first.signal) or _decided(history, first.id)
        if entry and entry.decision and entry.decision.entry:
            return entry.model_copy(update={"fills": fills, "outcome": None})
    return TradeExplanation(
        id=id,
        agent=fact.agent,
        symbol=fact.symbol,
        positions=_all(facts, Position),
        fills=fills,
        outcome=None,
    )


def _holding(fact: Event) -> tuple[str | None, str | None]:
    return getattr(fact, "position_side", None), getattr(fact, "ticket", None)


def _decided(history: History, id: str | None) -> SignalExplanation | None:
    """Explains a signal, or the fill with this id if that got an advisory decision."""
    if id is None:
        return None
    signal = _first(history.events(["signal"], id=[id]))
    if isinstance(signal, Signal | PaperSignal):
        return _signal(history, id, signal)
    return _signal(history, id, None) if history.events(["decision"], signal=id) else None


def _signal(history: History, id: str, signal: Signal | PaperSignal | None) -> SignalExplanation:
    events = history.events(_ABOUT_A_SIGNAL, signal=id)
    decisions = _all(events, Decision)
    fills = [id] if signal is None else [fill.id or "" for fill in _only_fills(events)]
    outcomes = _all(events, Outcome)
    breaches = _all(events, Breach)
    if signal is None:
        breaches = _all(history.events(["breach"], fill=id), Breach)
    if fills:  # An exit, or an addition to a position, belongs to another signal's round trip.
        outcomes += _all(history.events(["outcome"], fills=fills), Outcome)
    outcome = _first(sorted(outcomes, key=lambda outcome: outcome.shadow))
    return SignalExplanation(
        id=id,
        signal=signal,
        decision=decisions[-1] if decisions else None,
        superseded=decisions[:-1],
        overrides=_all(events, Override),
        review=_first(_all(events, Review)),
        verdict=_first(_all(events, Verdict)),
        failed_orders=_all(events, OrderFailed),
        fills=_fills(history, fills + (outcome.fills if outcome else [])),
        outcome=outcome,
        instincts=_all(events, Instinct),
        breaches=breaches,
        brakes=_brakes(history, decisions[-1]) if decisions else [],
    )


def _brakes(history: History, decision: Decision) -> list[TradingState | LimitState]:
    """Finds the events that began the halts or the trip under which a decision was refused."""
    found: list[Event] = []
    if decision.refused_by == "halted":
        found = history.events(["trading_state"])
    elif decision.refused_by == "limit" and decision.codes:
        found = history.events(["limit_state"], limit=decision.codes[-1])
    latest = {
        event.agent: event
        for event in found
        if isinstance(event, TradingState | LimitState)
        and event.agent in (None, decision.agent)
        and event.seq < decision.seq
    }
    return [e for e in latest.values() if (e.halted if isinstance(e, TradingState) else e.tripped)]


def _claim(history: History, id: str, claim: Claim) -> ClaimExplanation:
    target = claim.target if claim.claim == "callout" else None
    disputed = history.events(["claim"], id=[target]) if target else []
    check = _first(_all(history.events(["fact_check"], claim=target or id), FactCheck))
    points = _all(history.events(["reputation"], evidence=id), Reputation)
    cited = [evidence for change in points for evidence in change.evidence]
    return ClaimExplanation(
        id=id,
        claim=claim,
        disputed=_first(_all(disputed, Claim)),
        fact_check=check,
        fills=_fills(history, cited + (check.fills if check else [])),
        callouts=_all(history.events(["claim"], target=id), Claim),
        reputation=points,
    )


def _fills(history: History, ids: list[str]) -> list[Fill | PaperFill]:
    return _only_fills(history.events(["fill"], id=sorted(set(ids)))) if ids else []


def _only_fills(events: Sequence[Event]) -> list[Fill | PaperFill]:
    return [event for event in events if isinstance(event, Fill | PaperFill)]


def _all(events: Sequence[Event], model: type[Found]) -> list[Found]:
    return [event for event in events if isinstance(event, model)]


def _first(events: Sequence[Found]) -> Found | None:
    return events[0] if events else None
