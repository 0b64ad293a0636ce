"""A halt stops entries until the owner lifts it."""

from ...schemas.halts import Halt, TradingState
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..core.step import FoldStep
from ..core.wording import one_line
from .records import HaltRecord


def on_halt(step: FoldStep, fact: Halt) -> None:
    halt(step, fact.agent, fact.by, one_line(fact.reason))


def halt(step: FoldStep, agent: str | None, by: str, reason: str) -> None:
    """Halts an agent, or with none the desk. A halt that stands already is kept as it is."""
    holder = step.state if agent is None else step.agent(agent)
    if holder.halt is None:
        holder.halt = HaltRecord(by, reason, step.state.clock)
        step.emit(halted(agent, holder.halt))


def lift(step: FoldStep, agent: str | None, by: str, reason: str) -> None:
    holder = step.state if agent is None else step.agent(agent)
    if holder.halt is not None:
        holder.halt = None
        step.emit(resumed(agent, by, reason))


def halted(agent: str | None, halt: HaltRecord) -> TradingState:
    return TradingState(agent=agent, halted=True, by=halt.by, message=describe(agent, halt))


def resumed(agent: str | None, by: str, reason: str) -> TradingState:
    message = f"{agent or 'the desk'} is resumed by {by} ({reason})"
    return TradingState(agent=agent, halted=False, by=by, message=message)


def describe(agent: str | None, halt: HaltRecord) -> str:
    return f"{agent or 'the desk'} is halted by {halt.by} ({halt.reason})"


def why_halted(state: DeskState, agent: AgentRecord | None) -> str | None:
    if agent is not None and agent.halt:
        return describe(agent.name, agent.halt)
    return describe(None, state.halt) if state.halt else None
