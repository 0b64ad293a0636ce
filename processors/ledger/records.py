"""These records hold an open trade, and the terms of what it trades."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from ...schemas.amounts import ZERO
from ...schemas.features import EntryFeatures
from ...schemas.fields import PositionSide, Side
from ..audit.records import Objections

MAX_LISTED_FILLS = 100
MAX_TRANSACTIONS = 10_000  # for each agent
MAX_UNBOUGHT = 10_000  # coins, for each agent
MAX_TICKETS = 1_000  # open at once, for each agent


def key_of(symbol: str, position_side: PositionSide | None, ticket: str | None = None) -> str:
    key = symbol if position_side is None else f"{symbol} {position_side}"
    return key if ticket is None else f"{key} #{ticket}"


@dataclass(slots=True, frozen=True)
class Contract:
    """Says what a symbol's quantities and prices mean."""

    base: str
    quote: str  # prices and notionals are in this
    currency: str  # costs, fees, funding and P&L are in this
    multiplier: Decimal = Decimal(1)
    inverse: bool = False
    lot: Decimal | None = None
    sized: bool = True  # else the multiplier is a placeholder, and no real fill is booked
    spot: bool = True  # the base asset itself changes hands
    stated: bool = False  # an instrument gave it


@dataclass(slots=True)
class Exits:
    """Holds the stop, target and time limit of one simulated entry."""

    stop: float
    target: float
    bars_left: int | None
    deadline: int | None
    plan: Literal["signal", "mixed", "policy", "strategy"] = "strategy"  # whose they are


@dataclass(slots=True, frozen=True)
class StatedPlan:
    """Holds what a bot has said of its plan for a trade."""

    stop_loss: float | None = None
    take_profit: float | None = None
    max_hold_s: int | None = None
    leverage: float | None = None
    confidence: float | None = None


@dataclass(slots=True)
class Origin:
    """Says why a trade was opened, as far as that was known then."""

    signal: str | None = None
    regime: list[float] = field(default_factory=list)
    rationale: str = ""
    instincts: list[str] = field(default_factory=list)  # one of each in the policy
    refused_by: str | None = None
    verdict: str | None = None  # its action, or `error` if it failed
    confidence: float = 0.0
    digests: list[str] = field(default_factory=list)  # keys of the digests in the verdict's brief
    tags: list[str] = field(default_factory=list)  # replaced, never changed: copies share it
    plan: StatedPlan | None = None
    objections: Objections | None = None
    features: EntryFeatures | None = None


@dataclass(slots=True)
class TradeRecord:
    """Holds an open round trip. `quantity`, `cost` and `entry_fees` are of the part still open.

    Its money is in its contract's `currency`.
    """

    id: str
    side: Side
    opened_at: int
    origin: Origin
    symbol: str
    contract: Contract
    position_side: PositionSide | None = None
    quantity: Decimal = ZERO
    cost: Decimal = ZERO
    entry_fees: Decimal = ZERO
    peak: Decimal = ZERO
    closed_quantity: Decimal = ZERO
    closed_cost: Decimal = ZERO
    closed_value: Decimal = ZERO
    pnl: Decimal = ZERO
    fees: Decimal = ZERO
    funding: Decimal = ZERO
    unpriced_fees: dict[str, Decimal] = field(default_factory=dict)
    fills: list[str] = field(default_factory=list)  # MAX_LISTED_FILLS
    followed: dict[str, str] = field(default_factory=dict)  # call ids to their callers
    unconfirmed_fills: int = 0  # and any other word of its agent that its result rests on
    unpriced_pnl: dict[str, Decimal] = field(default_factory=dict)
    unnamed_today: tuple[int, Decimal] = (0, ZERO)  # a day, and its P&L then in no named currency
    stated_lot: Decimal | None = None  # as inferred from a `position` fact or a split
    exit_reason: str | None = None
    estimated: bool = False
    dust: bool = False  # it is what ended trades have left, and has no outcome
    exits: Exits | None = None
    risked: Decimal | None = ZERO  # unknown once an entry has had no stop
    last_fill: tuple[int, Decimal] | None = None  # its time and price
    price_range: tuple[float, float] | None = None  # of the ticks that it saw, once it has ended
    ticket: str | None = None

    @property
    def key(self) -> str:
        """Gives its key in `agent.trades`."""
        return key_of(self.symbol, self.position_side, self.ticket)

    @property
    def signed_quantity(self) -> Decimal:
        return self.quantity if self.side == "buy" else -self.quantity


@dataclass(slots=True)
class Report:
    """Holds a self-reported fill that a feed may yet confirm, and what its booking did."""

    id: str
    figures: tuple[str, Decimal, Decimal, Decimal, str]  # order, quantity, price, fee, its asset
    held: Decimal
    entered: Decimal
    moved: dict[str, Decimal]
    trades: dict[str, str]  # ids to holding keys


@dataclass(slots=True)
class Transaction:
    """Holds what the books know of an agent's fills of one transaction."""

    confirmed: bool = False
    reports: list[Report] = field(default_factory=list)  # MAX_LISTED_FILLS


@dataclass(slots=True)
class SoleHolding:
    """An account had this `equity` at this `price`, and gains `slope` as the price rises by 1."""

    symbol: str
    equity: Decimal
    price: Decimal
    slope: Decimal


@dataclass(slots=True)
class AccountRecord:
    """Holds what an account's figures need beyond the ledger. Sums are in its currency."""

    currency: str | None = None  # as stated
    first_traded: str | None = None
    first_paid: str | None = None  # the asset of a transfer or income before any trade
    transfers: dict[str, Decimal] = field(default_factory=dict)
    unvalued: dict[str, Decimal] = field(default_factory=dict)  # transfers that wait for a price
    paid_in: Decimal = ZERO  # what has come in, less what has left, that was no profit or loss
    peak: Decimal | None = None  # with none, the next valuation takes `share_of_peak`
    share_of_peak: Decimal = Decimal(1)
    day_start: Decimal | None = None
    is_active: bool = False  # something has moved it since the day's start
    before: Decimal | None = None  # the equity before a booking that is not today's
    floor: Decimal | None = None  # a tick that takes the equity this low dispatches `Revalued`
    watched: list[str] = field(default_factory=list)  # the markets that hold its bands
    sole: SoleHolding | None = None


@dataclass(slots=True, frozen=True)
class AccountFigures:
    """A figure is None if it needs an asset in `unpriced`. Holdings in `unmarked` have no tick."""

    currency: str | None
    equity: Decimal | None
    unrealized_pnl: Decimal | None
    exposure: Decimal | None
    day_pnl: Decimal | None
    drawdown_pct: float | None
    unpriced: list[str]
    unmarked: list[str]
