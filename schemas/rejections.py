"""These events record the facts that the fold turns down, or takes with a warning."""

from typing import Literal

from .base import Derived


class Rejected(Derived):
    """The fact at `position` changed nothing, and `message` says why."""

    kind = "rejected"

    reason: Literal["undecodable", "future", "conflict", "senseless", "unknown_instrument"]
    fact_kind: str | None
    message: str


class Notice(Derived):
    """The desk took a fact, but its owner should know something. `code` says what kind of thing."""

    kind = "notice"

    code: str
    agent: str | None
    symbol: str | None
    message: str
