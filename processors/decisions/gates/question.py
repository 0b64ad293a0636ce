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


def abstain(why: str, code: str | None = None) -> Finding:
    return Finding("abstained", why, {}, code)


def judge(refuse: bool, detail: str, **values: float) -> Finding:
    return Finding("refused" if refuse else "passed", detail, values)
