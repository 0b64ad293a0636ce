"""Turns closed trades into an entry and an exit each, under a ticket that keeps them apart."""

from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Context
from hashlib import blake2b
from itertools import pairwise
from typing import Any

from ...schemas import times
from ...schemas.accounts import Income, Transfer
from ...schemas.amounts import plain, rounded
from ...schemas.base import Fact
from ...schemas.contracts import spelled_terms
from ...schemas.errors import BadInput
from ...schemas.symbols import UNKNOWN_QUOTE
from ...schemas.trading import Fill, Funding
from .reading import Reading, at_line
from .summary import BadLine
from .trade_rows import TradeRows
from .trade_terms import ClosedTrade, settle_terms, states_net

_TRADES = 200_000
_SYMBOLS_SHOWN = 3
_NO_OUTCOME = (
    "it lacks its prices or its quantity, so its P&L counts as income and teaches nothing; "
    "if they are there, name them with --column entry_price=NAME, exit_price and quantity"
)


def trade_facts(reading: Reading, rows: TradeRows) -> Iterator[tuple[int, Fact]]:
    summary = reading.summary
    trades: list[ClosedTrade] = []
    transfers: list[tuple[int, Transfer]] = []
    for line, found in rows.read():
        if len(trades) + len(transfers) == _TRADES:
            raise BadLine(line, f"a table may hold {_TRADES:,} trades; split it")
        if isinstance(found, Transfer):
            transfers.append((line, found))
        else:
            trades.append(found)
    _settle(trades, reading)
    if rows.exit_clock.descents > rows.exit_clock.ascents:
        trades.reverse()
    if any(one.closed_at > other.closed_at for one, other in pairwise(trades)):
        _keep_only_the_sum(trades, reading)
    currencies = {_currency(trade) for trade in trades}
    for line, transfer in transfers:
        if transfer.asset == UNKNOWN_QUOTE and len(currencies) == 1:
            transfer = transfer.model_copy(update={"asset": min(currencies)})
        summary.count_row(transfer.time, None, 0)
        yield line, transfer
    ticket_of = _tickets(rows)
    for trade in trades:
        summary.count_row(trade.opened_at, trade.symbol)
        summary.count_row(trade.closed_at, None, 0)
        try:
            *facts, last = _facts(trade, ticket_of(trade), reading)
        except ValueError as error:
            raise at_line(trade.line, error) from None
        yield from ((trade.line, fact) for fact in facts)
        if type(last) is Fill and not (transfers and "balance" in trade.figures):
            summary.stated.update(trade.figures)
        yield trade.line, last
    reading.finish(rows.exit_clock)
    summary.newest_first = False


def _settle(trades: list[ClosedTrade], reading: Reading) -> None:
    """Makes each fee a cost and each result net, and gives each trade its terms."""
    sheet, summary = reading.sheet, reading.summary
    signs = Counter(trade.fee < 0 for trade in trades if trade.fee)
    negative_fees = sheet.layout.negative_fees or reading.options.negative_fees
    if negative_fees == "cost" or (negative_fees is None and signs[True] > signs[False]):
        for trade in trades:
            trade.fee = -trade.fee
    column = sheet.column("trade_pnl")
    name = "net" if column is None else sheet.names[column]
    if sheet.layout.gross or "gross" in name or not ("net" in name or states_net(trades)):
        if not sheet.layout.gross:
            summary.warn("its P&L is before the fees that it lists, so they are taken off")
        for trade in trades:
            trade.pnl = None if trade.pnl is None else trade.pnl - trade.fee + trade.funding
    if sizes := settle_terms(trades):
        listed = (
            f"{symbol} {plain(size)}" for symbol, size in list(sizes.items())[:_SYMBOLS_SHOWN]
        )
        summary.warn(
            f"multipliers are worked out from its P&L ({', '.join(listed)}"
            f"{', ...' * (len(sizes) > _SYMBOLS_SHOWN)}), so sizes and returns are approximate"
        )
    in_lots = "lot" in summary.columns.get("quantity", "").lower()
    if in_lots and any(trade.pnl is None and not trade.multiplier for trade in trades):
        raise BadInput(
            "sizes are in lots, and not every trade has a P&L or a multiplier; name that column "
            "with --column trade_pnl=NAME or --column multiplier=NAME"
        )


def _keep_only_the_sum(trades: list[ClosedTrade], reading: Reading) -> None:
    """A running total says nothing of the books in between, unless it runs in the exits' order."""
    if trades[-1].figures.get("running_total") is not None:
        reading.summary.totals["net_profit"] = trades[-1].figures["running_total"]
    for trade in trades:
        trade.figures.clear()


def _tickets(rows: TradeRows) -> Callable[[ClosedTrade], str]:
    """Names a trade by what any export says of it: not by its number, nor by --tz."""
    seen, clock = Counter[str](), rows.exit_clock

    def ticket_of(trade: ClosedTrade) -> str:
        moments = map(times.to_datetime, (trade.opened_at, trade.closed_at))
        written = [
            f"{at.astimezone(clock.zone) if clock.used_zone else at:%F %T}" for at in moments
        ]
        amounts = (trade.quantity, trade.entry_price, trade.exit_price, trade.pnl)
        figures = [(each and f"{float(each):.9g}") or "0" for each in amounts]
        content = ascii((trade.agent, trade.symbol, trade.way, written, figures))
        seen[content] += 1
        return blake2b(f"{content}{seen[content]}".encode(), digest_size=8).hexdigest()

    return ticket_of


def _currency(trade: ClosedTrade) -> str:
    return trade.currency or spelled_terms(trade.symbol).currency


def _facts(trade: ClosedTrade, ticket: str, reading: Reading) -> list[Fact]:
    shared: dict[str, Any] = {"agent": trade.agent, "symbol": trade.symbol}
    quantity, pnl = trade.quantity, trade.pnl and rounded(trade.pnl)
    if quantity is None and trade.gross() * trade.move > 0:
        reading.summary.warn("its quantity is worked out from its P&L and prices", trade.line)
        quantity = Context(prec=6).divide(trade.gross(), trade.move * (trade.multiplier or 1))
    if not quantity or trade.entry_price is None or trade.exit_price is None:
        if pnl is None:
            raise ValueError("it has no P&L, and lacks a price or a quantity; fill them in")
        reading.summary.warn(_NO_OUTCOME, trade.line)
        money: dict[str, Any] = {"asset": _currency(trade), "amount": pnl, "reason": "trade"}
        return [Income(id=f"{ticket}-pnl", time=trade.closed_at, **money, **shared)]
    shared["ticket"] = ticket
    terms = {
        "multiplier": trade.multiplier,
        "currency": trade.currency,
        "quantity": rounded(quantity),
    }
    entry = Fill(
        id=f"{ticket}-entry",
        time=trade.opened_at,
        side="buy" if trade.way > 0 else "sell",
        price=rounded(trade.entry_price),
        **(
            shared
            | terms
            | {key: trade.notes.get(key) for key in ("tags", "stop_loss", "leverage")}
        ),
    )
    exit = Fill(
        id=f"{ticket}-exit",
        time=trade.closed_at,
        side="sell" if trade.way > 0 else "buy",
        price=rounded(trade.exit_price),
        fee=rounded(trade.fee),
        closes=True,
        reason=trade.notes.get("reason"),
        pnl=pnl,
        **(shared | terms),
    )
    if not trade.funding:
        return [entry, exit]
    paid = Funding(id=f"{ticket}-funding", time=exit.time, amount=rounded(trade.funding), **shared)
    return [entry, paid, exit]
