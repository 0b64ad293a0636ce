"""Observations and reflections become chunks of knowledge, which expire."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from .base import Derived, Fact
from .fields import Confidence, Micros, Name, Number, Symbol
from .limits import REFLECTION_CHARS

REFLECTION = "reflection"  # the source and the category of a reflection's chunk
LESSON = "lesson"  # the category of a chunk about one real trade
REFUSAL = "refusal"  # the category of a chunk about one refused entry, which was never traded
ON_CHAIN = "on_chain"  # the tag of advice that is of no use on an exchange

Lifetime = Annotated[float, Field(gt=0, le=876_000)]


class Observation(Fact):
    """Something worth knowing for a while. The same source and key replace the older one."""

    kind = "observation"

    source: Name
    key: Name
    text: str
    category: Name | None = None
    tags: list[Name] = []
    values: dict[Name, Number] = {}
    confidence: Confidence = 50.0
    ttl_hours: Lifetime | None = None
    pinned: bool = False


class Reflection(Fact):
    """An agent's note to itself, which no other agent sees.

    It replaces the agent's older one with the same `key`. An empty `text` only forgets that one.
    """

    kind = "reflection"

    agent: Name
    text: Annotated[str, StringConstraints(max_length=REFLECTION_CHARS)]
    key: Name | None = None
    symbol: Symbol | None = None
    ttl_hours: Lifetime | None = None


class Knowledge(Derived):
    """A chunk was written, or it expired. It is live from `known_at` through `expires_at`.

    One with an `agent` is private to that agent: no other's brief holds it.
    """

    kind = "knowledge"

    action: Literal["write", "expire"]
    source: str
    key: str
    text: str
    category: str | None
    tags: list[str]
    values: dict[str, float]
    confidence: float
    pinned: bool
    known_at: Micros
    expires_at: Micros | None
    agent: str | None = None

    @property
    def is_reflection(self) -> bool:
        """An observation may name the same source, but it has no agent."""
        return self.source == REFLECTION and self.agent is not None

    @property
    def label(self) -> str:
        """Says in a brief where the text comes from."""
        return f"{self.agent}'s own words" if self.is_reflection else self.source
