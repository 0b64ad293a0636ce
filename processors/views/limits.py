"""Shows halts, and the room that is left under each limit."""

from typing import Any

from ...schemas.times import to_iso
from ..core.state import DeskState
from ..limits.halts import why_halted
from ..limits.records import HaltRecord


def halt_view(halt: HaltRecord | None) -> dict[str, Any] | None:
    if halt is None:
        return None
    return {"by": halt.by, "reason": halt.reason, "since": to_iso(halt.since)}


def trading_view(state: DeskState, agent: str | None) -> dict[str, Any]:
    why = why_halted(state, agent)
    message = why or f"{agent or 'the desk'} is not halted"
    return {"agent": agent, "halted": why is not None, "message": message}
