"""These records hold what the fold remembers of an agent."""

from collections import OrderedDict, deque
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from ...schemas.agents import StateName
from ...schemas.amounts import ZERO
from ...schemas.policy import Policy, Setting
from ..audit.records import AuditRecord
from ..ledger.records import AccountRecord, TradeRecord, Transaction, key_of
from ..limits.records import AgentLimits, HaltRecord
from ..social.records import Award, Holding, RecordedFill

TAPE_LINES = 10
MAX_GROUPS = 100
MAX_HABIT_CURRENCIES = 10
HOLDS_NOTHING = "it holds nothing"
MAX_STREAKS = 250


@dataclass(slots=True)
class InstinctRecord:
    start: Decimal
    score: Decimal
    activations: int = 0
    wins: int = 0
    pnl: dict[str, Decimal] = field(default_factory=dict)


@dataclass(slots=True)
class OutcomeSummary:
    """States and scars need only this much of an outcome."""

    outcome: str
    symbol: str
    closed_at: int
    pnl: Decimal
    currency: str
    cost: Decimal
    rationale: str
    equity: Decimal | None = None  # the account's before it, in `currency`, where that is asked for


@dataclass(slots=True)
class PriceWatch:
    """An agent sold at `at`, and ticks are compared with `price` through `until`."""

    price: float
    at: int
    until: int
    fill: str


@dataclass(slots=True)
class EarlySale:
    """The price rose further after this sale than after any other."""

    fill: str
    symbol: str
    at: int
    price: float
    ran_to: float


@dataclass(slots=True)
class Tally:
    """Counts how an agent's refusals and verdicts turned out."""

    refused: int = 0
    refused_losses: int = 0
    traded_anyway: int = 0
    refused_pnl: dict[str, Decimal] = field(default_factory=dict)
    verdicts: int = 0
    verdicts_right: int = 0


@dataclass(slots=True)
class DaySums:
    """Trades that close on one day share their luck, so a variance is taken over days.

    It holds the latest day's P&L and trades, and over all days the sums of their products.
    """

    day: int = -1
    pnl: float = 0.0
    trades: int = 0
    pnl_pnl: float = 0.0
    pnl_trades: float = 0.0
    trades_trades: int = 0


@dataclass(slots=True)
class Results:
    """Sums some real trades in one currency. With `since`, earlier ones may be missing."""

    trades: int = 0
    wins: int = 0
    pnl: Decimal = ZERO
    since: int | None = None
    days: DaySums = field(default_factory=DaySums)
    entry_days: int = 0  # at least
    last_entry_day: int = -1


@dataclass(slots=True)
class Habits:
    """Sums an agent's real trades in one currency. `groups` is by feature, and then by value."""

    all: Results = field(default_factory=Results)
    losses: int = 0
    lost: Decimal = ZERO
    groups: dict[str, dict[str, Results]] = field(default_factory=dict)  # MAX_GROUPS


class Line(NamedTuple):
    """Attempts, such as refused signals, are bounded apart, so that they push out no deed."""

    at: int
    text: str
    is_attempt: bool


@dataclass(slots=True)
class AgentRecord:
    """Dictionaries are keyed by symbol, or by currency where they hold money."""

    name: str
    goal: str | None = None
    cash: Decimal = Decimal(10_000)
    size: Decimal | None = None
    tilt: float = 0.5
    regret: float = 0.5
    strategy: str | None = None
    strategy_version: str | None = None
    symbols: list[str] = field(default_factory=list)
    wallets: list[str] = field(default_factory=list)
    own_policy: dict[str, Setting] = field(default_factory=dict)  # the keys set for it alone
    policy: Policy | None = None  # the desk's with those keys; read it through `policy_of`
    halt: HaltRecord | None = None
    limits: AgentLimits = field(default_factory=AgentLimits)

    trades: dict[str, TradeRecord] = field(default_factory=dict)  # by `holding_key`
    tickets: dict[str, list[str]] = field(default_factory=dict)  # their keys, by symbol
    realized: dict[str, Decimal] = field(default_factory=dict)
    unpriced_fees: dict[str, Decimal] = field(default_factory=dict)
    unpriced_pnl: dict[str, Decimal] = field(default_factory=dict)  # of coins that changed pairs
    dust: dict[str, TradeRecord] = field(default_factory=dict)  # keyed as `trades` is
    lots: dict[str, Decimal] = field(default_factory=dict)  # as inferred from its fills
    pairs: dict[str, list[str]] = field(default_factory=dict)  # by coin: the spot pairs it has held
    coins: dict[str, dict[str, None]] = field(default_factory=dict)  # to the pairs it has traded
    unbought: dict[str, Decimal] = field(default_factory=dict)  # by coin; MAX_UNBOUGHT
    transactions: OrderedDict[str, Transaction] = field(default_factory=OrderedDict)
    account: AccountRecord = field(default_factory=AccountRecord)
    day: int = 0
    day_realized: dict[str, Decimal] = field(default_factory=dict)
    outcomes: int = 0
    wins: int = 0
    entries: dict[str, list[tuple[str, Decimal]]] = field(default_factory=dict)  # usual_entries
    instincts: dict[str, InstinctRecord] = field(default_factory=dict)
    habits: dict[str, Habits] = field(default_factory=dict)  # MAX_HABIT_CURRENCIES
    liquidations: int = 0
    liquidated: dict[str, Decimal] = field(default_factory=dict)
    on_chain: bool = False
    tally: Tally = field(default_factory=Tally)
    audit: AuditRecord | None = None

    state: StateName = "bored"
    why: str = HOLDS_NOTHING  # it is in that state now, which may not be why it came into it
    latest: OutcomeSummary | None = None
    streak: int = 0  # wins in a row, or losses as a negative
    # When each of the latest trades closed, and the streak from then on.
    streaks: list[tuple[int, int]] = field(default_factory=lambda: [(-1, 0)])  # MAX_STREAKS
    busy: deque[tuple[int, str, Decimal]] = field(default_factory=deque)  # states.burnout_s
    busy_pnl: dict[str, Decimal] = field(default_factory=dict)
    regrets: dict[str, int] = field(default_factory=dict)  # until when each holds

    mood: str | None = None
    lines: list[Line] = field(default_factory=list)  # memory.lines
    tape: list[Line] = field(default_factory=list)  # TAPE_LINES
    worst: list[OutcomeSummary] = field(default_factory=list)  # memory.worst_losses
    best: OutcomeSummary | None = None
    early_sale: EarlySale | None = None

    fills: dict[str, deque[RecordedFill]] = field(default_factory=dict)
    held: dict[str, deque[Holding]] = field(default_factory=dict)  # MAX_RECORDED_FILLS
    unconfirmed: dict[str, Decimal] = field(default_factory=dict)  # self-reported part of holdings
    open_claims: list[str] = field(default_factory=list)  # about it; claims.grace_s
    awards: dict[str, Award] = field(default_factory=dict)  # reputation.window_s
    awards_given: int = 0
    points: int = 0

    def trades_in(self, symbol: str) -> list[TradeRecord]:
        """Lists its open trades in a symbol, which may be one on each side, and its tickets."""
        keys = [symbol, key_of(symbol, "long"), key_of(symbol, "short")]
        keys += self.tickets.get(symbol, ())
        return [self.trades[key] for key in keys if key in self.trades]

    def holding(self, symbol: str) -> Decimal:
        """Gives the net position, in which a short is negative."""
        held = ZERO
        if not self.trades:
            return held
        for trade in self.trades_in(symbol):
            held += trade.signed_quantity
        return held
