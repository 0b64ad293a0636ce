"""Advice about chains is only for an agent that has shown that it trades on one."""

import re

from ...schemas.social import Launch
from ...schemas.trading import Fill, Signal
from ..core.state import DeskState
from ..core.step import Booked, FoldStep
from .chunks import chunk_of

# An EVM hash or a Solana signature. Any other `tx` is an exchange's id of a trade.
_CHAIN_TX = re.compile(r"0x[0-9a-fA-F]{64}|[1-9A-HJ-NP-Za-km-z]{86,88}")


def on_signal(step: FoldStep, signal: Signal) -> None:
    if signal.chain:
        step.agent(signal.agent).on_chain = True


def on_booked(_: FoldStep, booked: Booked) -> None:
    if type(booked.fill) is Fill and booked.fill.tx and _CHAIN_TX.fullmatch(booked.fill.tx):
        booked.agent.on_chain = True


def on_launch(step: FoldStep, launch: Launch) -> None:
    step.agent(launch.agent).on_chain = True


def is_on_chain(state: DeskState, name: str | None) -> bool:
    """Tells whether this agent trades on a chain, or with no name whether any does."""
    if name is None:
        return any(is_on_chain(state, each) for each in state.agents)
    agent, wallet = state.agents.get(name), chunk_of(state, "wallet", name)
    return bool((agent and agent.on_chain) or (wallet and "gas" in wallet.values))
