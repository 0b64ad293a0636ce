"""Books a history's trades on a scratch desk, to tell the user what would come out wrong."""

import json
from collections.abc import Iterator
from copy import copy, deepcopy
from decimal import Decimal, localcontext

from ...processors.agents.records import AgentRecord
from ...processors.applying import Rules
from ...processors.core.state import DeskState
from ...processors.ledger.accounting import average_price
from ...processors.ledger.instruments import contract_of, holding_key, instrument_to_send
from ...processors.ledger.records import TradeRecord
from ...schemas.amounts import EXACT, ZERO, plain
from ...schemas.base import Fact
from ...schemas.instruments import Instrument
from ...schemas.times import to_iso
from ...schemas.trading import Fill, Position
from ...sources.files.staging import Staged

_SYMBOLS_SHOWN = 5
_SPLIT_DROP = Decimal("1.25")  # a 5-for-4 split is the smallest common one


def unknown_contracts(staged: Staged, state: DeskState) -> list[str]:
    """Names the instrument to send for each symbol whose trades cannot be booked without one."""
    scratch = scratch_rules(state)
    first: dict[tuple[str, str], tuple[str, int]] = {}
    for position, (file, fact) in enumerate(staged.trades()):
        if type(fact) is Instrument:
            _apply(scratch, fact, position)
        elif isinstance(fact, Fill | Position) and not getattr(fact, "multiplier", None):
            first.setdefault((fact.symbol, fact.agent), (file.path, fact.time))
    unknown: dict[str, tuple[str, int]] = {}
    for (symbol, agent), place in first.items():
        if not contract_of(scratch.state, symbol, agent).sized:
            unknown.setdefault(symbol, place)
    told = [
        f"{path}: {symbol} is a contract of unknown size, so its trades are not booked. "
        f"Add a file with the line {instrument_to_send(state, symbol, time)}"
        for symbol, (path, time) in list(unknown.items())[:_SYMBOLS_SHOWN]
    ]
    if others := list(unknown)[_SYMBOLS_SHOWN:]:
        told.append(f"{len(others):,} more contracts need an instrument, such as {others[0]}")
    return told


def uncovered_sales(staged: Staged, state: DeskState) -> Iterator[str]:
    """Tells of a spot sale that opens a short, once for each agent and symbol."""
    if not any(file.spot for file in staged.files):
        return
    scratch, told = scratch_rules(state), set()
    for agent in state.agents.values():
        for trade in (held for held in agent.trades.values() if held.ticket is None):
            _apply(scratch, _opening_balance(agent.name, trade), 0)
        if agent.dust:
            scratch.state.agents.setdefault(agent.name, AgentRecord(agent.name))
            scratch.state.agents[agent.name].dust = deepcopy(agent.dust)
    for position, (file, fact) in enumerate(staged.trades()):
        if not (file.spot and type(fact) is Fill and fact.side == "sell"):
            _apply(scratch, fact, position)
            continue
        before = copy(_trade(scratch.state, fact))
        _apply(scratch, fact, position)
        after, book = _trade(scratch.state, fact), (fact.agent, fact.symbol)
        if after and after.side == "sell" and after.contract.spot and book not in told:
            told.add(book)
            # A split that the desk holds already will take its place among these trades.
            if before is None or after.contract.base.upper() not in state.order.splits:
                yield f"{file.path}: {_uncovered(fact, before)}"


def scratch_rules(state: DeskState) -> Rules:
    terms = DeskState(policy=state.policy, aliases=dict(state.aliases))
    terms.contracts, terms.own_contracts = dict(state.contracts), dict(state.own_contracts)
    rules = Rules("rehearsal", terms, {"veto.enabled": False})
    rules.stop_narrating()
    rules.step.values_accounts = False
    return rules


def _apply(scratch: Rules, fact: Fact, position: int) -> None:
    with localcontext(EXACT):
        scratch.apply(fact.model_copy(update={"received": fact.time}), position)


def _opening_balance(agent: str, trade: TradeRecord) -> Position:
    return Position(
        time=0,
        agent=agent,
        symbol=trade.symbol,
        quantity=trade.signed_quantity,
        average_price=average_price(trade) or Decimal(1),
        position_side=trade.position_side,
    )


def _trade(state: DeskState, fill: Fill) -> TradeRecord | None:
    agent = state.agents.get(fill.agent)
    return agent.trades.get(holding_key(state, fill.symbol, fill.position_side)) if agent else None


def _uncovered(sale: Fill, trade: TradeRecord | None) -> str:
    what = f"the sale of {plain(sale.quantity)} {sale.symbol} at {to_iso(sale.time)}"
    held = trade.signed_quantity if trade else ZERO
    if trade is not None and held > 0:
        times, is_coin = sale.quantity / held, "/" in sale.symbol
        is_multiple = times == times.to_integral_value()
        has_dropped = average_price(trade) >= sale.price * _SPLIT_DROP
        if (is_multiple and has_dropped) if is_coin else (is_multiple or has_dropped):
            split = {"kind": "split", "time": "WHEN", "symbol": sale.symbol, "ratio": "N"}
            return (
                f"{what} exceeds the {plain(held)} held, which cost {plain(average_price(trade))} "
                f"each, so it opens a short. A split is a likely cause: add a file with the line "
                f"{json.dumps(split, ensure_ascii=False)}, where each unit became N. If there was "
                "none, add the earlier trades"
            )
    return (
        f"{what} has no earlier purchase to cover it, so it opens a short. "
        "If the coins came before this history or by a deposit, add the earlier trades, "
        "or a position fact that states the opening balance"
    )
