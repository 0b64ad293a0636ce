"""These records say what a rule advised, and where its record stands."""

from typing import Literal

from .base import Derived, Record
from .fields import Amount

Mode = Literal["advise", "audited", "enforce"]
Status = Literal["advising", "refusing", "stopped", "ended"]
EVIDENCE, STOP_BOT = VETO_RULES = "evidence", "stop_bot"


class Advice(Record):
    """A rule is against an entry. Only one that is `refusing` may refuse it."""

    rule: str
    detail: str
    refusing: bool
    when: str | None = None


class Standing(Record):
    """A rule's record with one agent. Under audit, it may refuse once `wealth` reaches `needed`.

    It is `stopped` once refusing has cost too much. Of the `trades` that it was against, those
    that overlapped made one of its `bets`, and refusing them all would have saved `advice_saved`.
    Of the entries that it `refused`, those with a known result `saved` that much, and its `probes`
    give `estimated_saved` for the rest. `stand_in_saved` is by shadows with the policy's exits,
    which are no evidence. Amounts are by currency, and a cost is negative.

    The veto's rules have no `when`. A record has `ended` when its rule's `when` changes or goes.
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
    stand_in_saved: dict[str, Amount] = {}
    mode: Mode = "audited"
    when: str | None = None


class RuleStanding(Standing, Derived):
    """A rule has a new status, if `changed`. Otherwise its record has grown."""

    kind = "rule_standing"

    agent: str
    changed: bool
    message: str
