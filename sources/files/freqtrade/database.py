"""Reads freqtrade's database of live or dry-run trades, in the layout of any version."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from datetime import datetime
from decimal import Decimal, localcontext
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from pydantic import AliasChoices, BaseModel, Field

from ....schemas import times
from ....schemas.amounts import EXACT, ZERO, rounded
from ....schemas.base import Fact
from ....schemas.errors import BadInput
from ....schemas.symbols import normal_symbol
from ....schemas.trading import Fill, Funding
from ..figures import Facts, Stated
from ..formats.inputs import Input
from ..options import Options
from ..summary import FileSummary
from .legs import Amount, Leg, Money, TradePlan, drop_float_noise, notes_of, of_trade

_ROWS = 500_000
_LOCK_WAIT_S = 10


class _Order(BaseModel):
    order_id: str
    side: str = Field(validation_alias="ft_order_side")
    filled: Amount
    fee_in_coin: Money = Field(ZERO, validation_alias="ft_fee_base")
    price: Amount = Field(
        validation_alias=AliasChoices("average", "price", "stop_price", "ft_price")
    )
    time: datetime = Field(
        validation_alias=AliasChoices("order_filled_date", "order_update_date", "order_date")
    )
    tag: str | None = Field(None, validation_alias="ft_order_tag")


class _Trade(TradePlan):
    exchange: str = ""
    strategy: str = "me"
    is_open: bool = False
    fee_open: Money = Field(ZERO, validation_alias=AliasChoices("fee_open", "fee"))
    fee_close: Money = Field(ZERO, validation_alias=AliasChoices("fee_close", "fee"))
    close_date: datetime | None = None
    close_rate: Amount | None = None
    close_profit_abs: Money | None = None


def read_database(source: Input, options: Options, summary: FileSummary) -> Facts:
    summary.kind, summary.format, summary.line_word = "fills", "freqtrade database", "trade"
    if source.file is None:
        raise BadInput("a database cannot be read in an archive; unpack it")
    trades, orders = _load(source.file)
    flat_from: dict[tuple[str, str], float] = {}
    for row in sorted(trades, key=lambda row: str(row.get("open_date"))):
        number, own = row.get("id", 0), orders[row.get("id")]
        filled = [order for order in own if "filled" in order and "ft_is_open" not in order]
        waits = not filled and (own or "open_order_id" in row)
        if "amount" not in row or (waits if "is_open" in row else "close_rate" not in row):
            summary.warn("left out: its entry or its exit was never filled", number)
            continue
        with of_trade(number), localcontext(EXACT):
            trade = _Trade.model_validate(row)
            agent = options.agent or trade.strategy
            legs = _legs(trade, [_Order.model_validate(order) for order in filled])
            # The bot's own fills have no ticket, and must be able to close a trade that is open.
            overlaps = legs[0].time < flat_from.get((agent, trade.pair), 0)
            if not overlaps:
                flat_from[agent, trade.pair] = float("inf") if trade.is_open else legs[-1].time
            facts = _facts(trade, legs, agent, str(number) if overlaps else None)
        for fact in facts:
            summary.count_row(fact.time, normal_symbol(trade.pair), type(fact) is Fill)
            yield Stated(number, fact)
    if not summary.rows:
        raise BadInput("it holds no filled trade yet; read it once the bot has made one")


def _load(file: Path) -> tuple[list[dict[str, Any]], dict[Any, list[dict[str, Any]]]]:
    """Reads both tables in one transaction, so that a running bot cannot come between them."""
    file = file.resolve()
    with file.open("rb") as stream:
        has_log = stream.read(19)[18:] == b"\2"
    # With no bot at work, a reader would create the log's files, which the bot may not write.
    at_rest = has_log and not Path(f"{file}-wal").exists()
    address = f"{file.as_uri()}?{'immutable=1' if at_rest else 'mode=ro'}"
    try:
        with closing(sqlite3.connect(address, _LOCK_WAIT_S, uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.execute("BEGIN")
            trades, orders = (_rows(database, table) for table in ("trades", "orders"))
    except sqlite3.Error as error:
        raise BadInput(f"not a readable SQLite database ({error}); copy it again") from None
    if trades is None or not all("pair" in trade for trade in trades):
        raise BadInput("this SQLite database is not freqtrade's; export its table as CSV")
    by_trade = defaultdict(list)
    for order in orders or ():
        by_trade[order.get("ft_trade_id")].append(order)
    return trades, by_trade


def _rows(database: sqlite3.Connection, table: str) -> list[dict[str, Any]] | None:
    """Leaves out what is not set, for which freqtrade writes null or 0."""
    query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?"
    if database.execute(query, (table,)).fetchone() is None:
        return None
    if database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] > _ROWS:
        raise BadInput(f"it may hold {_ROWS:,} {table}; delete the oldest from a copy")
    return [
        {name: value for name, value in dict(row).items() if value or name == "close_profit_abs"}
        for row in database.execute(f"SELECT * FROM {table} ORDER BY rowid")
    ]


def _legs(trade: _Trade, orders: list[_Order]) -> list[Leg]:
    """Gives the filled orders. Old versions kept none, or not all, and the trade stands in."""
    entry_side = "sell" if trade.is_short else "buy"
    legs = [
        Leg(
            times.from_datetime(min(order.time, trade.close_date or order.time)),
            order.side == entry_side,
            order.filled - order.fee_in_coin,
            order.price,
            order.tag,
            order=order.order_id,
        )
        for order in orders
    ]
    legs.sort(key=lambda leg: leg.time)
    if not (legs and legs[0].is_entry):
        opened = times.from_datetime(trade.open_date)
        legs = [
            Leg(opened, True, trade.amount, trade.open_rate),
            *(x for x in legs if not x.is_entry),
        ]
    legs[0].tag = trade.enter_tag
    if not trade.is_open:
        if trade.close_date is None or trade.close_rate is None:
            raise ValueError("it is closed, but has no close_date; correct or delete the trade")
        if legs[-1].is_entry or _held(legs) * 20 > legs[0].quantity:
            legs.append(Leg(times.from_datetime(trade.close_date), False, ZERO, trade.close_rate))
        legs[-1].tag, legs[-1].closes = trade.exit_reason, True
    drop_float_noise(legs, ends_flat=not trade.is_open)
    return legs


def _held(legs: list[Leg]) -> Decimal:
    return sum((leg.quantity if leg.is_entry else -leg.quantity for leg in legs), ZERO)


def _facts(trade: _Trade, legs: list[Leg], agent: str, ticket: str | None) -> list[Fact]:
    facts: list[Fact] = []
    for leg in legs:
        # The mixin names an order's fill in this way, so what it has reported is not booked again.
        order = leg.order or f"{trade.open_date.isoformat()} {leg.is_entry} {ticket}"
        name = uuid5(NAMESPACE_OID, f"{agent} {trade.exchange} {trade.pair} {order}").hex
        shared: dict[str, Any] = {"time": leg.time, "agent": agent, "symbol": trade.pair}
        if leg.closes and (funding := rounded(trade.funding_fees or ZERO)):
            facts.append(Funding(id=f"{name}-funding", amount=funding, ticket=ticket, **shared))
        rate = trade.fee_open if leg.is_entry else trade.fee_close
        profit = trade.close_profit_abs if leg.closes else None
        fill = Fill(
            id=name,
            side="buy" if leg.is_entry != trade.is_short else "sell",
            quantity=leg.quantity,
            price=leg.price,
            fee=rounded(leg.quantity * leg.price * rate),
            ticket=ticket,
            pnl=None if profit is None else rounded(profit),
            **shared,
            **notes_of(trade, leg, is_first=leg is legs[0]),
        )
        facts.append(fill)
    return facts
