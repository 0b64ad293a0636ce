"""These records hold what the audit knows of one agent. Returns are in percent."""

from dataclasses import dataclass, field
from decimal import Decimal

from ...schemas.audit import Mode, Status


@dataclass(slots=True, frozen=True)
class Objections:
    """Names the rules that were against an entry, and the one that refused it or let it probe."""

    rules: tuple[str, ...]
    edition: int  # the audit's, when they were made
    refuser: str | None = None
    prober: str | None = None
    repeat: bool = False  # it asked again for an entry that had just been refused


@dataclass(slots=True)
class Results:
    """Sums up all of an agent's known results, whatever the rules said of them."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    biggest_win: float = 0.0
    win_squares: float = 0.0
    win_cubes: float = 0.0
    held: int = 0  # microseconds, of all trades together


@dataclass(slots=True)
class Bets:
    """Holds a rule's test by betting. A bet pays what refusing its trades would have saved."""

    wealth: float = 1.0
    stake: float = 0.0  # on the next bet
    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    worst: float = 0.0


@dataclass(slots=True)
class Savings:
    """Sums up what refusing some trades saves, in returns and by currency. A cost is negative."""

    trades: int = 0
    returns: float = 0.0
    money: dict[str, Decimal] = field(default_factory=dict)


@dataclass(slots=True)
class RuleRecord:
    when: str | None = None
    mode: Mode = "audited"
    edition: int = 0  # earlier objections under its name were another condition's
    status: Status = "advising"
    bets: Bets = field(default_factory=Bets)
    burst_since: int | None = None  # when the first result of the unsettled bet came
    burst_payoff: float = 0.0
    advised: Savings = field(default_factory=Savings)
    refused: int = 0
    known: Savings = field(default_factory=Savings)  # of the entries that it refused
    probes: Savings = field(default_factory=Savings)
    stand_ins: Savings = field(default_factory=Savings)  # shadows with the policy's exits


@dataclass(slots=True)
class AuditRecord:
    results: Results = field(default_factory=Results)
    rules: dict[str, RuleRecord] = field(default_factory=dict)
    since_probe: int = 0  # refusals
    refused_until: dict[str, int] = field(default_factory=dict)  # by side and symbol
    shadowed: dict[str, None] = field(default_factory=dict)  # symbols that may have its shadow
    stopped_at: float | None = None  # the `audit.max_cost` that refusing has passed
    edition: int = 0  # it rises whenever a rule's record ends

    def record_of(self, name: str | None, objections: Objections) -> RuleRecord | None:
        """Gives the record of a rule that objected, unless that record has ended since."""
        rule = self.rules.get(name) if name else None
        return rule if rule and rule.edition <= objections.edition else None
