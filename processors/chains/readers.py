"""The desk keeps its agents' wallets, and how far each chain has been read."""

from ...schemas.addresses import SOLANA, is_coin, is_evm
from ...schemas.agents import Agent
from ...schemas.chains import ChainCursor
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..core.step import FoldStep
from .records import MAX_CHAINS, MAX_WALLETS, ReaderRecord


def wallets_objection(state: DeskState, fact: Agent) -> str | None:
    for wallet in fact.wallets or ():
        holder = state.wallets.get(wallet, fact.agent)
        if holder != fact.agent:
            return f"{wallet} is a wallet of {holder}; send that agent again without it first"
    if len(state.wallets) + len(set(fact.wallets or ()) - state.wallets.keys()) > MAX_WALLETS:
        return f"a desk may have {MAX_WALLETS:,} wallets; use another desk"
    return None


def on_agent(step: FoldStep, fact: Agent) -> None:
    """A fact that leaves `wallets` out keeps them, and an empty list gives them up."""
    if fact.wallets is None:
        return
    state, agent = step.state, step.agent(fact.agent)
    for wallet in agent.wallets:
        del state.wallets[wallet]
    agent.wallets = list(dict.fromkeys(fact.wallets))
    state.wallets.update(dict.fromkeys(agent.wallets, agent.name))
    agent.on_chain = agent.on_chain or bool(agent.wallets)


def cursor_objection(state: DeskState, fact: ChainCursor) -> str | None:
    reader = state.readers.get(fact.chain)
    if reader is None and len(state.readers) >= MAX_CHAINS:
        return f"a desk may follow {MAX_CHAINS} chains; use another desk"
    return None


def on_cursor(step: FoldStep, fact: ChainCursor) -> None:
    """A wallet's cursor outlasts the wallet, so that one that comes back is not read twice."""
    reader = step.state.readers.setdefault(fact.chain, ReaderRecord())
    reader.read_to = step.at
    reader.cursor = reader.cursor if fact.cursor is None else fact.cursor
    reader.wallets.update(fact.wallets)
    if len(reader.wallets) > MAX_WALLETS:
        reader.wallets = {w: at for w, at in reader.wallets.items() if w in step.state.wallets}


def read_to(state: DeskState, agent: AgentRecord, name: str) -> int | None:
    """Gives the time up to which its wallets are read, or None if none could hold this asset.

    A ticker may be a coin's on any chain, and an EVM wallet is on each EVM chain that is read.
    """
    times, kinds, named = [], set(map(is_evm, agent.wallets)), ""
    if is_coin(name):
        kinds, named = kinds & {is_evm(name)}, name.partition("@")[2]
    for on_evm in kinds:
        chains = [chain for chain in state.readers if (chain != SOLANA) == on_evm]
        readers = (state.readers[chain] for chain in chains if named in ("", chain))
        times.append(min((reader.read_to for reader in readers), default=-1))
    return min(times, default=None)
