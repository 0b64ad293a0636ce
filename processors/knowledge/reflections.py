"""An agent's reflection becomes a chunk that is private to it."""

from hashlib import blake2b
from urllib.parse import quote

from ...schemas.knowledge import REFLECTION, Knowledge, Reflection
from ...schemas.symbols import base_of
from ..core.policies import policy_of
from ..core.state import DeskState
from ..core.step import FoldStep
from ..core.wording import one_line
from .chunks import chunk_of, chunks_of, expire, new_chunk, write


def reflections_of(state: DeskState, agent: str) -> list[Knowledge]:
    """Lists an agent's live reflections in the order in which they came."""
    return [chunk for chunk in chunks_of(state, REFLECTION) if chunk.agent == agent]


def own_key(chunk: Knowledge) -> str:
    """Gives the key by which the agent replaces this reflection."""
    return chunk.key.partition("/")[2]


def _text(fact: Reflection) -> str:
    return one_line(fact.text, len(fact.text))


def _chunk_key(fact: Reflection) -> str:
    """The name is escaped, so that no agent's key can be that of another."""
    key = fact.key or blake2b(_text(fact).encode(), digest_size=4).hexdigest()
    return f"{quote(fact.agent, safe='')}/{key}"


def objection(state: DeskState, fact: Reflection) -> str | None:
    if not state.policy.knowledge.enabled:
        return "the desk keeps no knowledge; ask its owner to set knowledge.enabled"
    if not _text(fact) and not chunk_of(state, REFLECTION, _chunk_key(fact)):
        return "it is empty, and its key names no reflection to forget; give a text or such a key"
    return None


def on_reflection(step: FoldStep, fact: Reflection) -> None:
    """A late reflection lives from its own time, and replaces nothing newer."""
    state, key, text = step.state, _chunk_key(fact), _text(fact)
    policy = policy_of(state, step.agent(fact.agent)).memory
    held = chunk_of(state, REFLECTION, key)
    if held is not None and held.known_at > step.at:
        return
    if not text:
        expire(step, REFLECTION, key)
        return
    tags = [base_of(fact.symbol)] if fact.symbol else []
    hours = fact.ttl_hours or policy.reflection_hours
    where = (step, REFLECTION, key, text, REFLECTION, tags)
    chunk = new_chunk(*where, agent=fact.agent, ttl_hours=hours, known_at=step.at)
    if chunk.expires_at is None or chunk.expires_at >= state.clock:
        write(step, chunk)
        for oldest in reflections_of(state, fact.agent)[: -policy.reflections]:
            expire(step, REFLECTION, oldest.key)
