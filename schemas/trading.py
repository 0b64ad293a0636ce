"""These events are signals, fills, and the outcomes that come of them."""

from decimal import Context, Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from . import limits
from .amounts import EXACT, PLACES
from .base import Derived, Fact
from .features import EntryFeatures
from .fields import (
    Amount,
    Asset,
    Confidence,
    Leverage,
    Micros,
    Name,
    NotNegative,
    PositionSide,
    Positive,
    Price,
    Regime,
    Share,
    Side,
    Signed,
    Symbol,
    Tags,
)
from .policy import Seconds

DatedBy = Literal["day", "exit"]
Intent = Literal["entry", "exit", "stop"]
# An outcome's figures that rest on its prices, beside its return.
PRICED_FIGURES = ("cost", "entry_price", "exit_price", "turnover")

# A value has up to 36 digits, and a price of 40 gives every one of them back.
_FINE_PRICE = Context(prec=40)
_PRICE_STEP = Decimal(1).scaleb(-PLACES)
_PRICE_SLACK = Decimal("0.0001")  # as a share of the price, which a sender may have rounded


class Signal(Fact):
    """An agent asks whether it may trade. `size` is the notional, in the quote currency.

    The fields from `stop_loss` on are its plan for the trade. `position_side` is for hedge mode.
    `text` is a short reason, which the advisor and the desk's knowledge quote. `reasoning` is the
    agent's own record, which no rule and no advisor reads. At most `max_closing` of `size` counts
    as closing a one-way holding, unless the intent is to leave; the rest is judged as an entry.
    """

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
    stop_loss: Price | None = None
    take_profit: Price | None = None
    max_hold_s: Seconds | None = None
    leverage: Leverage | None = None
    confidence: Confidence | None = None
    tags: Tags = None
    position_side: PositionSide | None = None
    reasoning: str | None = None
    max_closing: NotNegative | None = None


class Fill(Fact):
    """A trade took place. A negative fee is a rebate, and a price of zero is a total loss.

    `closes` ends the round trip whatever dust is left, and `reason` says why the exit came.
    `stop_loss` and `leverage` are for an entry that had no signal to state them.
    Fills with one `ticket` are a round trip of their own, whose first may state its `multiplier`
    and `currency`. `pnl` is the net result of the round trip that the fill `closes`.
    `dated_by` says that an entry's own time is not known, but only its day or its exit's time.
    `value` is quantity times price as it was really paid or received, for when `price` is rounded.
    `unasked` says that it carries out no signal, so that it uses up no other order's room.
    """

    kind = "fill"

    agent: Name
    symbol: Symbol
    side: Side
    quantity: Positive
    price: NotNegative
    fee: Signed = Decimal(0)
    fee_asset: Asset | None = None
    signal: Name | None = None
    tx: str | None = None
    self_reported: bool = False
    position_side: PositionSide | None = None
    closes: bool | None = None
    reason: Name | None = None
    tags: Tags = None
    stop_loss: Price | None = None
    leverage: Leverage | None = None
    ticket: Name | None = None
    multiplier: Positive | None = None
    currency: Name | None = None
    pnl: Signed | None = None
    dated_by: DatedBy | None = None
    value: Positive | None = None
    unasked: bool | None = None

    @property
    def exact_price(self) -> Decimal:
        """Gives the price at which the books take it, which may have more than 18 places."""
        return self.price if self.value is None else _FINE_PRICE.divide(self.value, self.quantity)

    @model_validator(mode="after")
    def _value_fits(self) -> Self:
        if self.value is None:
            return self
        slack = max(_PRICE_STEP, EXACT.multiply(self.price, _PRICE_SLACK))
        if not self.price or EXACT.subtract(self.exact_price, self.price).copy_abs() > slack:
            raise ValueError(
                "`value` must be quantity times price, to within 0.01%; "
                "leave fees and a contract's multiplier out of it"
            )
        return self


class Position(Fact):
    """States an opening balance, or corrects the ledger. A short is negative."""

    kind = "position"

    agent: Name
    symbol: Symbol
    quantity: Signed
    average_price: Positive | None = None
    self_reported: bool = False
    position_side: PositionSide | None = None


class Funding(Fact):
    """A payment on an open trade: positive when the agent received it."""

    kind = "funding"

    agent: Name
    symbol: Symbol
    amount: Signed
    position_side: PositionSide | None = None
    self_reported: bool | None = None
    ticket: Name | None = None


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


class OpenOrders(Fact):
    """The orders for these signals still rest on the exchange, so they keep their room."""

    kind = "open_orders"

    agent: Name
    signals: Annotated[list[Name], Field(max_length=limits.LISTED_IDS)]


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
    """A paper agent's fill. Its fee is in the currency of its P&L."""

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
    It is `estimated` if some of it was closed at the last price, with no fill. `risked` is the
    loss at its stop, and `plan` says whose exits a shadow followed. A later outcome with the same
    id supersedes an earlier one. `unpriced_pnl` holds the cost and the proceeds of a part that was
    closed in another currency with no rate between them, which `pnl` leaves out. `turnover` is
    the value of its entries and exits together, and `features` is what was known at its entry.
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
    tags: Tags = None
    exit_reason: str | None = None
    estimated: bool | None = None
    position_side: PositionSide | None = None
    risked: Amount | None = None
    best_excursion_pct: float | None = None
    worst_excursion_pct: float | None = None
    leverage: float | None = None
    confidence: float | None = None
    plan: Literal["signal", "mixed", "policy", "strategy"] | None = None
    unpriced_pnl: dict[str, Amount] | None = None
    turnover: Amount | None = None
    features: EntryFeatures | None = None

    def unknown_figures(self) -> tuple[str, ...]:
        """Names the fields that hold 0 only because their Avro types have no null."""
        if self.cost:
            return ()
        return ("return_pct",) if self.exit_price else ("return_pct", *PRICED_FIGURES)

    @model_serializer(mode="wrap", when_used="json")
    def _with_nulls(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields: dict[str, Any] = dump(self)
        return fields | {name: None for name in self.unknown_figures() if name in fields}
