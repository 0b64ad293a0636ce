"""A chunk of knowledge is written, is replaced by its source and key, and expires."""

from collections.abc import Iterable, Sequence

from ...schemas.knowledge import Knowledge, Observation
from ...schemas.policy import LifetimesPolicy
from ...schemas.times import HOUR, LATEST
from ..core.state import DeskState
from ..core.step import FoldStep
from ..core.timers import cancel_timer, set_timer

_FOR_EVER = ("seed", "trade_outcome")


def chunk_of(state: DeskState, source: str, key: str) -> Knowledge | None:
    return state.chunks.get(source, {}).get(key) if state.policy.knowledge.enabled else None


def chunks_of(state: DeskState, source: str) -> Iterable[Knowledge]:
    return state.chunks.get(source, {}).values() if state.policy.knowledge.enabled else ()


def _life_hours(policy: LifetimesPolicy, source: str, asked: float | None) -> float | None:
    if source == "intel_feed":
        return max(policy.intel_feed_min, min(policy.intel_feed_max, asked or policy.intel_feed))
    if asked is not None or source in _FOR_EVER:
        return asked
    hours: float = policy.__dict__.get(source, policy.other)
    return hours


def new_chunk(
    step: FoldStep,
    source: str,
    key: str,
    text: str,
    category: str | None,
    tags: Sequence[str] = (),
    values: dict[str, float] | None = None,
    confidence: float = 50,
    *,
    agent: str | None = None,
    pinned: bool = False,
    ttl_hours: float | None = None,
    known_at: int | None = None,
) -> Knowledge:
    known_at = step.state.clock if known_at is None else known_at
    hours = _life_hours(step.state.policy.knowledge.ttl_hours, source, ttl_hours)
    return Knowledge(
        action="write",
        source=source,
        key=key,
        text=text,
        category=category,
        tags=list(tags),
        values=values or {},
        confidence=confidence,
        agent=agent,
        pinned=pinned,
        known_at=known_at,
        expires_at=None if hours is None else min(known_at + round(hours * HOUR), LATEST),
    )


def on_observation(step: FoldStep, seen: Observation) -> None:
    """A late observation lives from its own time, and replaces nothing newer."""
    held = chunk_of(step.state, seen.source, seen.key)
    if held is not None and held.known_at > step.at:
        return
    chunk = new_chunk(
        step,
        *(seen.source, seen.key, seen.text, seen.category, seen.tags, seen.values, seen.confidence),
        agent=seen.key if seen.source == "wallet" else None,
        pinned=seen.pinned,
        ttl_hours=seen.ttl_hours,
        known_at=step.at,
    )
    if chunk.expires_at is None or chunk.expires_at >= step.state.clock:
        write(step, chunk)


def write(step: FoldStep, chunk: Knowledge) -> None:
    state = step.state
    if not state.policy.knowledge.enabled:
        return
    by_key = state.chunks.setdefault(chunk.source, {})
    state.chunk_count += by_key.pop(chunk.key, None) is None
    by_key[chunk.key] = chunk
    if chunk.expires_at is None:
        cancel_timer(state, "chunk", chunk.source, chunk.key)
    else:
        set_timer(state, chunk.expires_at, "chunk", chunk.source, chunk.key)
    step.emit(chunk)
    while state.chunk_count > state.policy.knowledge.max_chunks:
        fullest = max(state.chunks, key=lambda source: len(state.chunks[source]))
        expire(step, fullest, next(iter(state.chunks[fullest])))


def expire(step: FoldStep, source: str, key: str) -> None:
    state = step.state
    chunk = state.chunks[source].pop(key)
    if not state.chunks[source]:
        del state.chunks[source]
    state.chunk_count -= 1
    cancel_timer(state, "chunk", source, key)
    step.emit(chunk.model_copy(update={"action": "expire"}))
