"""A symbol that names no currency, such as a share's, takes the one that its fees are paid in."""

from dataclasses import replace
from decimal import Decimal

from ...schemas.contracts import DOLLARS, FIAT
from ...schemas.instruments import Instrument
from ...schemas.symbols import UNKNOWN_QUOTE, normal_asset
from ...schemas.trading import Fill
from ..core.step import FoldStep
from .holdings import credit
from .instruments import contract_of
from .records import TradeRecord


def on_fill(step: FoldStep, fill: Fill) -> None:
    if fill.fee_asset is None:
        return
    contract, asset = contract_of(step.state, fill.symbol), normal_asset(fill.fee_asset)
    is_money = asset in FIAT or asset in DOLLARS
    if contract.currency == UNKNOWN_QUOTE and is_money and asset != contract.base:
        step.state.contracts[fill.symbol] = replace(contract, quote=asset, currency=asset)
        _name(step, fill.symbol, asset)


def on_instrument(step: FoldStep, fact: Instrument) -> None:
    contract = contract_of(step.state, fact.symbol)
    if contract.currency == contract.quote != UNKNOWN_QUOTE and fact.symbol in step.state.markets:
        _name(step, fact.symbol, contract.currency)


def _name(step: FoldStep, symbol: str, currency: str) -> None:
    """Open trades take the currency, with what they have realized. Closed ones stand."""

    def rename(trade: TradeRecord | None) -> bool:
        if trade is None or trade.contract.currency != UNKNOWN_QUOTE:
            return False
        trade.contract = replace(trade.contract, quote=currency, currency=currency)
        return True

    for shadow in step.market(symbol).shadows.values():
        rename(shadow.trade)
    for agent in (*step.state.agents.values(), *step.state.confirmed_books.values()):
        rename(agent.dust.get(symbol))
        for trade in filter(rename, agent.trades_in(symbol)):
            _move(agent.realized, currency, trade.pnl)
            if trade.unnamed_today[0] == agent.day:
                _move(agent.day_realized, currency, trade.unnamed_today[1])


def _move(sums: dict[str, Decimal], currency: str, amount: Decimal) -> None:
    credit(sums, currency, amount)
    credit(sums, UNKNOWN_QUOTE, -amount)
    if not sums[UNKNOWN_QUOTE]:
        del sums[UNKNOWN_QUOTE]
