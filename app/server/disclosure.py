"""Decides what an agent or a spectator is shown of an event. The owner is shown all of it.

A `reader` is an agent's name, or None for a spectator. What is not named here is its agent's alone,
and so is a field that a public event gains later.
"""

from collections.abc import Iterable
from typing import Any, TypeVar, cast

from ...analysis.explain import Explanation, Voiding
from ...schemas.base import Derived, Event, Fact, Record
from ...schemas.corrections import Correction
from ...schemas.decisions import Decision, Override, Verdict
from ...schemas.halts import LimitState, TradingState
from ...schemas.social import Claim, FactCheck, Reputation
from ...schemas.trading import OrderFailed
from .tokens import Caller

Shown = TypeVar("Shown", bound=Event)

_VERDICT = ("claim", "agent", "about", "claimed", "symbol", "claimed_at", "truthful")
_POINTS = ("agent", "rule", "points", "expired", "score", "label", "dated")
# The details and the evidence of these rules hold only claims and prices.
_OPEN_RULES = ("false_claim", "good_callout", "call_ran")
_DUMPS = {
    "pump_and_dump": "sold a coin soon after calling it, once others had bought",
    "launch_dump": "sold a coin soon after launching it, once others had bought",
}
_FOLLOWED = {"follower_profited": "another agent followed its call, and made a profit"}


def visible(caller: Caller, event: Shown) -> Shown | None:
    if caller.role == "owner":
        return event
    return shown_to(caller.name if caller.role == "agent" else None, event)


def shown_to(reader: str | None, event: Shown) -> Shown | None:
    """Gives the event as this reader may see it, or None if it may not."""
    if isinstance(event, Claim):
        return event
    if isinstance(event, FactCheck):
        if event.about == reader:
            return event
        # Beside a false verdict, `self_reported` would tell that there were fills all the same.
        basis = event.truthful and event.self_reported
        return _only(
            event, _VERDICT, self_reported=basis, evidence_for=[], evidence_against=[], fills=[]
        )
    if isinstance(event, Reputation):
        grounds = grounds_of(event.rule, event.detail, event.evidence, event.agent == reader)
        return _only(event, _POINTS, **grounds)
    if reader is None:
        return None
    agent = getattr(event, "agent", None)
    if agent != reader:
        return event if agent is None and isinstance(event, Correction | TradingState) else None
    if isinstance(event, Decision) and event.borrowed:
        own = [each for each in event.neighbours if each.outcome not in event.borrowed]
        return event.model_copy(update={"neighbours": own, "borrowed": None})
    return event


def grounds_of(rule: str, detail: str, evidence: list[str], is_own: bool) -> dict[str, Any]:
    """Gives the `detail` and `evidence` of reputation points. Evidence starts with their cause."""
    if rule in _OPEN_RULES:
        return {"detail": detail, "evidence": evidence}
    if is_own and rule in _DUMPS:  # Between the cause and its own sale stands another's purchase.
        return {"detail": detail, "evidence": [evidence[0], evidence[-1]]}
    return {"detail": (_DUMPS | _FOLLOWED).get(rule, ""), "evidence": evidence[:1]}


def own_state(state: dict[str, Any], reader: str) -> dict[str, Any]:
    """Narrows a desk's state to one agent. The desk's limits go, since they sum the accounts."""
    own = {name: agent for name, agent in state["agents"].items() if name == reader}
    for award in own[reader]["reputation"]["evidence"] if own else ():
        award |= grounds_of(award["rule"], award["detail"], award["evidence"], is_own=True)
    return state | {"agents": own, "limits": {}}


def told_to(reader: str | None, story: Explanation) -> Explanation:
    """Narrows each part of a claim's explanation, or of one of the reader's own trades."""

    def part(found: Any) -> Any:
        if isinstance(found, list):
            return [each for each in map(part, found) if each is not None]
        if isinstance(found, Voiding):
            return _own_void(reader, found)
        # These name no agent of their own, and stand only in the story of the reader's signal.
        if isinstance(found, Override | Verdict | OrderFailed | LimitState):
            return found if reader is not None else None
        if isinstance(found, Fact | Derived):
            return shown_to(reader, found)
        return None if isinstance(found, Record) else found

    return story.model_copy(update={name: part(found) for name, found in story})


def _own_void(reader: str | None, voiding: Voiding) -> Voiding | None:
    if reader is None or {fact.get("agent") for fact in voiding.facts} != {reader}:
        return None
    own = {fact.get("id") for fact in voiding.facts}
    void = voiding.void.model_copy(update={"ids": [id for id in voiding.void.ids if id in own]})
    return voiding.model_copy(update={"void": void})


def _only(event: Shown, public: Iterable[str], **others: Any) -> Shown:
    kept = {name: getattr(event, name) for name in (*Derived.model_fields, *public)}
    kept["cause"] = ""  # It may be a fill's id.
    return cast(Shown, type(event).model_construct(**kept, **others))
