"""These events say who an agent is, what it did, and how that changed it."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from . import limits
from .base import Derived, Fact
from .fields import Address, Amount, Name, NotNegative, Positive, Share, Symbol

StateName = Literal[
    "cooked", "burned_out", "tilted", "regretful", "euphoric", "tense", "patient", "bored"
]


class Agent(Fact):
    """Registers an agent, or replaces its settings. With a strategy it trades on paper."""

    kind = "agent"

    agent: Name
    goal: str | None = None
    cash: NotNegative = Decimal(10_000)
    size: Positive | None = None
    tilt: Share = 0.5
    regret: Share = 0.5
    strategy: Name | None = None
    strategy_version: Name | None = None
    symbols: list[Symbol] = []
    currency: Name | None = None
    wallets: Annotated[list[Address], Field(max_length=limits.WALLETS)] | None = None


class Turn(Fact):
    """What an agent did with its turn, in its own words."""

    kind = "turn"

    agent: Name
    did: str
    why: str | None = None
    mood: str | None = None


class AgentState(Derived):
    """An agent's state changed."""

    kind = "agent_state"

    agent: str
    state: StateName
    previous: StateName
    clock: float
    why: str


class Memory(Derived):
    """A line was written to an agent's memory."""

    kind = "memory"

    agent: str
    topic: Literal["turn", "trade", "dev_buy", "refusal", "order_failed"]
    line: str


class Instinct(Derived):
    """A closed trade moved the score of an instinct that was active for it.

    The score counts wins. `pnl` is the net result of all those trades, by currency.
    """

    kind = "instinct"

    agent: str
    name: str
    score: Amount
    band: Literal["weak", "active", "strong"]
    activations: int
    wins: int
    outcome: str
    signal: str | None = None
    pnl: dict[str, Amount] | None = None
