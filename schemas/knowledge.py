"""Observations become chunks of knowledge, which expire."""

from typing import Annotated, Literal

from pydantic import Field

from .base import Derived, Fact
from .fields import Confidence, Micros, Name, Number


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
    ttl_hours: Annotated[float, Field(gt=0, le=876_000)] | None = None
    pinned: bool = False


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
