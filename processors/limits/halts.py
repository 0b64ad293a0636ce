"""A halt stops entries until the owner lifts it."""

from ...schemas.halts import Halt, Resume, TradingState
from ..core.state import DeskState
from ..core.step import FoldStep
from ..core.wording import one_line
from .records import HaltRecord


def on_halt(step: FoldStep, fact: Halt) -> None:
    holder = step.state if fact.agent is None else step.agent(fact.agent)
    if holder.halt is None:
        holder.halt = HaltRecord(fact.by, one_line(fact.reason), step.state.clock)
        message = describe(fact.agent, holder.halt)
        step.emit(TradingState(agent=fact.agent, halted=True, by=fact.by, message=message))


def on_resume(step: FoldStep, fact: Resume) -> None:
    holder = step.state if fact.agent is None else step.agent(fact.agent)
    if holder.halt is not None:
        holder.halt = None
        message = f"{fact.agent or 'the desk'} is resumed by {fact.by} ({one_line(fact.reason)})"
        step.emit(TradingState(agent=fact.agent, halted=False, by=fact.by, message=message))


def describe(agent: str | None, halt: HaltRecord) -> str:
    return f"{agent or 'the desk'} is halted by {halt.by} ({halt.reason})"


def why_halted(state: DeskState, agent: str | None) -> str | None:
    own = state.agents[agent].halt if agent else None
    if own:
        return describe(agent, own)
    return describe(None, state.halt) if state.halt else None
