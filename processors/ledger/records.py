"""What the fold remembers of signals and trades."""

from dataclasses import dataclass, field
from decimal import Decimal

from ...schemas.amounts import ZERO
from ...schemas.decisions import GateResult, Neighbour, Review
from ...schemas.fields import Side
from ...schemas.trading import Intent

MAX_LISTED_FILLS = 100


@dataclass(slots=True)
class Plan:
    """How a paper trade or a shadow is to end. Its time limit is in bars or in seconds."""

    take_profit_pct: Decimal
    stop_loss_pct: Decimal
    max_bars: int | None = None
    max_hold_s: int | None = None


@dataclass(slots=True)
class Exits:
    """A plan, turned into the levels of one entry."""

    stop: float
    target: float
    bars_left: int | None
    deadline: int | None


@dataclass(slots=True)
class Origin:
    """Why a trade was opened, as far as that was known then."""

    signal: str | None = None
    regime: list[float] = field(default_factory=list)
    rationale: str = ""
    instincts: list[str] = field(default_factory=list)  # one of each in the policy
    refused_by: str | None = None
    verdict: str | None = None  # its action, or `error` if it failed
    confidence: float = 0.0
    digests: list[str] = field(default_factory=list)  # keys of the digests in the verdict's brief


@dataclass(slots=True)
class SignalRecord:
    id: str
    time: int
    agent: str
    symbol: str
    side: Side
    size: Decimal | None
    price: float | None
    intent: Intent | None
    origin: Origin
    reducing: Decimal = ZERO  # of a flip, whose `size` is then the part beyond flat
    plan: Plan | None = None  # of a paper entry
    paper: bool = False
    advisory: bool = False
    entry: bool = False
    filled: bool = False
    shadowed: bool = False  # its shadow is open, or has ended in an outcome
    decision_seq: int | None = None  # of its latest decision


@dataclass(slots=True)
class PendingReview:
    """A decision that waits for a verdict, with what the earlier gates said."""

    signal: SignalRecord  # held here, and not among the desk's signals, while it waits
    gates: list[GateResult]
    neighbours: list[Neighbour]
    review: Review  # so that the advisor can resume it from the state alone


@dataclass(slots=True)
class Trade:
    """An open round trip. `quantity`, `cost` and `entry_fees` are of the part still open."""

    id: str
    side: Side
    opened_at: int
    origin: Origin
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
    self_reported: bool = False  # one of its fills was
    exits: Exits | None = None


@dataclass(slots=True)
class Shadow:
    """A refused entry that is being followed. A paper one has no trade until the next tick."""

    agent: str
    side: Side
    size: Decimal
    plan: Plan
    origin: Origin
    trade: Trade | None = None


@dataclass(slots=True)
class Lesson:
    """An outcome in the veto's memory."""

    outcome: str
    signal: str | None
    agent: str
    symbol: str
    side: Side
    closed_at: int
    pnl: Decimal
    return_pct: float
    shadow: bool
    rationale: str
    regime: list[float]
    chunked: bool
