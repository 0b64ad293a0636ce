"""These events stop an agent's entries and allow them again, and record a breach of its limits.

An event with no `agent` is about the desk as a whole.
"""

from typing import Literal

from .base import Derived, Fact
from .fields import Amount, Micros, Name, Side


class Halt(Fact):
    """The owner stops all entries until a `resume`. Exits still pass."""

    kind = "halt"

    agent: Name | None = None
    reason: str = "no reason given"
    by: Name = "owner"


class Resume(Fact):
    """The owner lifts a halt. The desk's halt and an agent's own are lifted separately."""

    kind = "resume"

    agent: Name | None = None
    reason: str = "no reason given"
    by: Name = "owner"


class TradingState(Derived):
    """A halt began or ended. `by` is a person, or the policy key of the limit that tripped."""

    kind = "trading_state"

    agent: str | None
    halted: bool
    by: str
    message: str


class LimitState(Derived):
    """A limit tripped or cleared. `limit` is its policy key, and `until` is when it will clear."""

    kind = "limit_state"

    agent: str | None
    limit: str
    tripped: bool
    value: float | None
    bound: float | None
    until: Micros | None
    message: str


class Breach(Derived):
    """A live fill entered what no decision allowed. Sizes are notionals in the quote currency."""

    kind = "breach"

    agent: str
    symbol: str
    side: Side
    fill: str
    signal: str | None
    reason: Literal["refused", "oversized", "expired", "unasked"]
    size: Amount
    allowed_size: Amount
    message: str
