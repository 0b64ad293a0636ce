"""These records hold claims, calls and reputation."""

from dataclasses import dataclass, field
from decimal import Decimal

from ...schemas.amounts import ZERO
from ...schemas.fields import Side
from ...schemas.social import ReputationRule

MAX_RECORDED_FILLS = 10_000  # for each agent and symbol
MAX_DUMP_WINDOWS = 100  # for each agent and symbol


@dataclass(slots=True)
class RecordedFill:
    """Keeps a fill as evidence. The holdings are signed, and are those just before it."""

    id: str
    at: int
    side: Side
    quantity: Decimal
    self_reported: bool
    held: Decimal
    held_confirmed: Decimal


@dataclass(slots=True)
class ClaimRecord:
    """Holds a claim that is being checked, or that was false and can still be called out."""

    agent: str
    about: str
    claimed: str
    symbol: str
    quantity: Decimal | None
    at: int
    text: str
    false: bool = False
    callouts: dict[str, tuple[str, int]] = field(default_factory=dict)  # by caller: id and time


@dataclass(slots=True)
class Call:
    id: str
    at: int
    until: int
    text: str
    runs_at: float | None  # the price that earns its points; None once earned, or with no tick
    punished: bool = False
    paid_followers: dict[str, None] = field(default_factory=dict)


@dataclass(slots=True)
class DumpWindow:
    """Watches an author's sales in the minutes after its call or launch."""

    rule: ReputationRule
    source: str
    start: int
    until: int
    peak: Decimal = ZERO
    sold: Decimal = ZERO
    sold_at: int = 0  # the latest sale, in whatever order they were reported
    other_buy: tuple[int, str] | None = None  # the earliest by another agent: its time and id


@dataclass(slots=True)
class Award:
    """Holds points that still count towards a reputation."""

    rule: ReputationRule
    points: int
    dated: int
    detail: str
    evidence: list[str]
