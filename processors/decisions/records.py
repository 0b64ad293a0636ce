"""These records hold signals, pending reviews and the veto's memory."""

from dataclasses import dataclass, field
from decimal import Decimal

from ...schemas.amounts import ZERO
from ...schemas.audit import Advice
from ...schemas.decisions import GateResult, Neighbour, Review
from ...schemas.fields import PositionSide, Side
from ...schemas.trading import Intent
from ..ledger.records import Origin
from ..limits.records import Allowance
from ..paper.records import Plan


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
    live: bool = False  # it was asked in the present
    entry: bool = False
    filled: bool = False
    shadowed: bool = False  # it has had its one chance of a shadow
    position_side: PositionSide | None = None
    codes: list[str] = field(default_factory=list)  # of the gates' findings
    remarks: list[str] = field(default_factory=list)  # for its summary, if it is allowed
    advice: list[Advice] = field(default_factory=list)  # until its decision carries it
    borrowed: list[str] = field(default_factory=list)  # likewise: others' among its neighbours
    probe: bool = False
    rule: str | None = None  # the one that refuses it
    decision_seq: int | None = None  # of its latest decision
    allowance: Allowance | None = None


@dataclass(slots=True)
class PendingReview:
    """A decision waits here for a verdict, with what the earlier gates said."""

    signal: SignalRecord  # held here, and not among the desk's signals, while it waits
    gates: list[GateResult]
    neighbours: list[Neighbour]
    review: Review  # so that the advisor can resume it from the state alone


@dataclass(slots=True)
class Lesson:
    """The veto remembers an outcome as a lesson."""

    outcome: str
    signal: str | None
    agent: str
    symbol: str
    side: Side
    closed_at: int
    pnl: Decimal
    currency: str
    return_pct: float
    shadow: bool
    rationale: str
    regime: list[float]
    chunked: bool
    stand_in: bool = False  # a shadow with exits that were not its agent's own
    real: bool = False  # it was traded, whatever a gate said
    exit_reason: str | None = None
