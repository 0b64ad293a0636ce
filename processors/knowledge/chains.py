"""Advice about chains is only for an agent that has shown that it trades on one."""

from ...schemas.addresses import is_chain_tx
from ...schemas.social import Launch
from ...schemas.trading import Fill, Signal
from ..core.state import DeskState
from ..core.step import Booked, FoldStep
from .chunks import chunk_of


def on_signal(step: FoldStep, signal: Signal) -> None:
    if signal.chain:
        step.agent(signal.agent).on_chain = True


def on_booked(_: FoldStep, booked: Booked) -> None:
    if type(booked.fill) is Fill and is_chain_tx(booked.fill.tx):
        booked.agent.on_chain = True


def on_launch(step: FoldStep, launch: Launch) -> None:
    step.agent(launch.agent).on_chain = True


def is_on_chain(state: DeskState, name: str | None) -> bool:
    """Tells whether this agent trades on a chain, or with no name whether any does."""
    if name is None:
        return any(is_on_chain(state, each) for each in state.agents)
    agent, wallet = state.agents.get(name), chunk_of(state, "wallet", name)
    return bool((agent and agent.on_chain) or (wallet and "gas" in wallet.values))
