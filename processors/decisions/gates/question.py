"""A gate is asked a `GateQuestion`, and answers with a `Finding`."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, NamedTuple

from ....schemas.decisions import GateResult, Neighbour
from ...agents.records import AgentRecord
from ..records import SignalRecord


class Finding(NamedTuple):
    """`detail` is for people, and `code` for programs."""

    result: Literal["passed", "refused", "abstained", "cut"]
    detail: str
    values: dict[str, float]
    code: str | None = None


@dataclass(slots=True)
class GateQuestion:
    """May this agent make this entry? A gate may lower `size`, and the veto adds `neighbours`."""

    signal: SignalRecord
    agent: AgentRecord
    size: Decimal | None
    goal: float | None = None
    momentum: float | None = None
    gates: list[GateResult] = field(default_factory=list)
    neighbours: list[Neighbour] = field(default_factory=list)
    ticket: str | None = None  # of a fill that is judged

    @property
    def adds(self) -> bool:
        """Tells whether it adds to an open trade. A new ticket is a round trip of its own."""
        trades = self.agent.trades_in(self.signal.symbol)
        return any((each.side, each.ticket) == (self.signal.side, self.ticket) for each in trades)


def abstain(why: str, code: str | None = None) -> Finding:
    return Finding("abstained", why, {}, code)


def judge(refuse: bool, detail: str, **values: float) -> Finding:
    return Finding("refused" if refuse else "passed", detail, values)
