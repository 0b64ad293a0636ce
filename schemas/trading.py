"""These events are signals, fills, and the outcomes that come of them."""

from decimal import Decimal
from typing import Literal, Self

from pydantic import model_validator

from .base import Derived, Fact
from .fields import Amount, Micros, Name, Positive, Price, Regime, Share, Side, Signed, Symbol

Intent = Literal["entry", "exit", "stop"]


class Signal(Fact):
    """An agent asks whether it may trade. `size` is in the quote currency."""

    kind = "signal"

    agent: Name
    symbol: Symbol
    side: Side
    size: Positive | None = None
    price: Price | None = None
    intent: Intent | None = None
    goal: Share | None = None
    momentum: Share | None = None
    regime: Regime | None = None
    chain: Name | None = None
    text: str | None = None


class Fill(Fact):
    """A trade took place. A negative fee is a rebate."""

    kind = "fill"

    agent: Name
    symbol: Symbol
    side: Side
    quantity: Positive
    price: Positive
    fee: Signed = Decimal(0)
    fee_asset: Name | None = None
    signal: Name | None = None
    tx: str | None = None
    self_reported: bool = False


class Position(Fact):
    """States an opening balance, or corrects the ledger. A short is negative."""

    kind = "position"

    agent: Name
    symbol: Symbol
    quantity: Signed
    average_price: Positive | None = None
    self_reported: bool = False


class Funding(Fact):
    """A payment on an open trade: positive when the agent received it."""

    kind = "funding"

    agent: Name
    symbol: Symbol
    amount: Signed


class OrderFailed(Fact):
    """The order for a signal came to nothing."""

    kind = "order_failed"

    signal: Name
    reason: str

    @model_validator(mode="after")
    def _has_reason(self) -> Self:
        if not self.reason.strip():
            raise ValueError("reason is empty; say why the order failed")
        return self


class PaperSignal(Derived):
    """A paper agent's signal."""

    kind = "signal"

    id: str
    agent: str
    symbol: str
    side: Side
    size: Amount | None
    price: float
    intent: Intent
    goal: float | None
    momentum: float | None
    text: str
    strategy: str
    strategy_version: str


class PaperFill(Derived):
    """A paper agent's fill. Its fee is in the quote currency."""

    kind = "fill"

    id: str
    agent: str
    symbol: str
    side: Side
    quantity: Amount
    price: Amount
    fee: Amount
    signal: str


class Outcome(Derived):
    """One round trip, from flat to flat. `side` is that of its entry.

    `refused_by` names the gate that refused a shadow, or that would have refused a real trade.
    """

    kind = "outcome"

    id: str
    agent: str
    symbol: str
    side: Side
    signal: str | None
    shadow: bool
    refused_by: str | None
    pnl: Amount
    currency: str
    return_pct: float
    cost: Amount
    quantity: Amount
    entry_price: Amount
    exit_price: Amount
    fees: Amount
    funding: Amount
    unpriced_fees: dict[str, Amount]
    opened_at: Micros
    closed_at: Micros
    regime: list[float]
    instincts: list[str]
    rationale: str
    fills: list[str]
