"""An `agent` fact registers an agent, and says in which symbols it trades on paper."""

from ...schemas.agents import Agent
from ..core.step import FoldStep
from ..strategies import BUILT_IN
from .records import PaperTrader


def on_agent(step: FoldStep, fact: Agent) -> None:
    """A later fact for the same name replaces the settings, and keeps the agent's past."""
    agent, state = step.agent(fact.agent), step.state
    agent.goal, agent.size = fact.goal, fact.size
    agent.tilt, agent.regret = fact.tilt, fact.regret
    agent.strategy, agent.symbols = fact.strategy, list(fact.symbols)
    agent.strategy_version = fact.strategy and (
        fact.strategy_version or BUILT_IN[fact.strategy].version
    )
    step.touch(agent)

    # A symbol that the agent no longer wants is given up at its next turn there, once it is flat.
    state.on_every_symbol.pop(agent.name, None)
    if fact.strategy is not None:
        if not fact.symbols:
            state.on_every_symbol[agent.name] = None
        for symbol in fact.symbols or list(state.markets):
            step.market(symbol).traders.setdefault(agent.name, PaperTrader())
