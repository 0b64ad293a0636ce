"""These records say what a rule under audit advised, and where its record stands."""

from typing import Literal

from .base import Derived, Record
from .fields import Amount

Status = Literal["advising", "refusing", "stopped"]


class Advice(Record):
    """A rule under audit is against an entry. Only one that is `refusing` may refuse it."""

    rule: str
    detail: str
    refusing: bool


class Standing(Record):
    """A rule's record with one agent. It may refuse while its `wealth` is `needed` or more.

    It is `stopped` once refusing has cost too much. Of the `trades` that it was against, those
    that overlapped made one of its `bets`, and refusing them all would have saved `advice_saved`.
    Of the entries that it `refused`, those with a known result `saved` that much, and its `probes`
    give `estimated_saved` for the rest. Amounts are by currency, and a cost is negative.
    """

    rule: str
    status: Status
    wealth: float
    needed: float
    bets: int
    trades: int
    advice_saved: dict[str, Amount]
    refused: int
    saved: dict[str, Amount]
    probes: int
    estimated_saved: dict[str, Amount]


class RuleStanding(Standing, Derived):
    """A rule has started or stopped refusing, if `changed`. Otherwise it has made 25 more bets."""

    kind = "rule_standing"

    agent: str
    changed: bool
    message: str
