"""These records hold halts, and what limits remember."""

from dataclasses import dataclass, field
from decimal import Decimal

from ...schemas.amounts import ZERO
from ...schemas.fields import PositionSide, Side

MAX_RESERVATIONS = 1000  # for each agent


@dataclass(slots=True)
class HaltRecord:
    by: str
    reason: str
    since: int


@dataclass(slots=True)
class Trip:
    """A limit has tripped at this `value`. With no `until`, only a resume clears it."""

    value: float
    bound: float
    until: int | None
    message: str


@dataclass(slots=True)
class Reservation:
    """An order may still fill for `left` of its `size`. An exit reserves a part of its holding."""

    symbol: str
    side: Side
    position_side: PositionSide | None
    size: Decimal | None  # None if the signal gave none, and no limit set one
    left: Decimal
    entry: bool
    until: int | None  # None for a paper order, which stands for as long as its trader holds it


@dataclass(slots=True)
class Allowance:
    """Says what a signal's latest decision allowed, and what its fills have come to."""

    size: Decimal | None = ZERO
    entry: bool = False
    until: int | None = None  # when its reservation ended, or will
    traded: Decimal = ZERO
    entered: Decimal = ZERO


@dataclass(slots=True)
class AgentLimits:
    trips: dict[str, Trip] = field(default_factory=dict)  # by the limit's name in its section
    reserved: dict[str, Reservation] = field(default_factory=dict)  # by signal; MAX_RESERVATIONS
    entries: dict[str, int] = field(default_factory=dict)  # the last hour's signals, and when
    has_asked: bool = False
    before_report: tuple[Decimal | None, Decimal | None] | None = None  # equity and exposure


@dataclass(slots=True)
class Member:
    """Holds an account as the desk's sum last saw it. `equity` is in the desk's currency."""

    equity: Decimal
    paid_in: Decimal
    currency: str | None


@dataclass(slots=True)
class DeskLimits:
    trips: dict[str, Trip] = field(default_factory=dict)
    peak: Decimal | None = None
    currency: str | None = None  # of `peak`
    members: dict[str, Member] = field(default_factory=dict)
