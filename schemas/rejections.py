"""The fold records each fact that it turns down."""

from typing import Literal

from .base import Derived


class Rejected(Derived):
    """The fact at `position` changed nothing, and `message` says why."""

    kind = "rejected"

    reason: Literal["undecodable", "future", "conflict", "senseless"]
    fact_kind: str | None
    message: str
