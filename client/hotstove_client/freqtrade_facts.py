"""freqtrade's candles, orders and open trades, as facts."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from math import isclose
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from .answers import Json

_DUST = 0.002  # the ledger's own tolerance for a remainder
_NAME_CHARS = 128
_REASONS = {"roi": "take_profit", "stoploss_on_exchange": "stop_loss"}


def bars(
    candles: Any, pair: str, venue: str, length: timedelta, after: datetime | None, now: datetime
) -> list[Json]:
    """The candles that ended after `after` and by `now`. freqtrade dates them at their start."""
    if candles.empty:
        return []
    starts = candles["date"]
    first = 0 if after is None else starts.searchsorted(after - length, side="right")
    rows = candles.iloc[first : starts.searchsorted(now - length, side="right")]
    series = {"symbol": pair, "venue": venue, "interval_s": int(length.total_seconds())}
    columns = [rows[name].tolist() for name in ("open", "high", "low", "close", "volume")]
    return [
        {
            "kind": "tick",
            "time": start.to_pydatetime() + length,
            **series,
            **dict(zip(("open", "high", "low", "price", "volume"), values, strict=True)),
        }
        for start, *values in zip(rows["date"], *columns, strict=True)
    ]


def plan(tag: str | None, stop: float | None, leverage: float | None) -> Json:
    """Gives an entry's plan as fields of a signal or a fill. A stop of -100% has no price."""
    word = _word(tag)
    stop = stop if stop and stop > 0 else None
    return {"tags": word and [word], "stop_loss": stop, "leverage": leverage}


def _word(tag: str | None) -> str | None:
    """Makes a name of a strategy's tag, which may be any text, so that no fill fails for it."""
    printable = "".join(char if char.isprintable() else " " for char in str(tag or ""))
    return printable.strip()[:_NAME_CHARS] or None


def order_facts(agent: str, trade: Any, order: Any, time: datetime, closes: bool) -> list[Json]:
    """The funding paid since the trade's last order, if any, and then the fill.

    freqtrade counts amounts in the coin even where the exchange counts contracts, and `closes`
    says what is dust, so its books need no instrument.
    """
    entering = order.ft_order_side == trade.entry_side
    quantity, price = Decimal(str(order.safe_filled)), Decimal(str(order.safe_price))
    name = uuid5(NAMESPACE_OID, f"{agent} {trade.exchange} {trade.pair} {order.order_id}").hex
    shared = {"time": time, "agent": agent, "symbol": trade.pair}
    side = trade.entry_side if entering else trade.exit_side
    fill = {"kind": "fill", "id": name, **shared, "side": side, "quantity": quantity}
    fill |= {"price": price, "tx": str(order.order_id)}
    if order.safe_fee_base:
        fill |= {"fee": order.safe_fee_base, "fee_asset": trade.pair.partition("/")[0]}
    else:
        rate = trade.fee_open if entering else trade.fee_close
        fill["fee"] = quantity * price * Decimal(str(rate or 0))
    # A stop on the exchange is the one order to which freqtrade assigns no tag and no funding.
    stopped = order.ft_order_side == "stoploss"
    if entering:
        fill |= plan(order.ft_order_tag or trade.enter_tag, trade.initial_stop_loss, trade.leverage)
    else:
        reason = _word("stop_loss" if stopped else order.ft_order_tag or trade.exit_reason)
        fill |= {"closes": closes, "reason": reason and _REASONS.get(reason, reason)}
    funding = trade.funding_fee_running if stopped else order.funding_fee
    if not funding:
        return [fill]
    return [{"kind": "funding", "id": f"{name}-funding", **shared, "amount": funding}, fill]


def corrections(agent: str, ledger: Json, trades: Iterable[Any], pairs: list[str]) -> list[Json]:
    """The `position` facts that make the ledger agree with the open trades, on the bot's pairs."""
    booked = {symbol.upper(): float(held["quantity"]) for symbol, held in ledger.items()}
    actual: dict[str, Json] = {pair: {"quantity": 0.0} for pair in pairs}
    for trade in trades:
        quantity = -trade.amount if trade.is_short else trade.amount
        # freqtrade rounds its amount down to the lot, and the ledger holds the dust as well.
        held = _held(trade)
        if held and isclose(booked.get(trade.pair.upper(), 0.0), held, rel_tol=_DUST):
            quantity = held
        actual[trade.pair] = {"quantity": quantity, "average_price": trade.open_rate}
    return [
        {"kind": "position", "agent": agent, "symbol": pair, **held}
        for pair, held in actual.items()
        if not isclose(booked.get(pair.upper(), 0.0), held["quantity"], rel_tol=_DUST)
    ]


def _held(trade: Any) -> float:
    bought = (
        order.safe_amount_after_fee * (1 if order.side == "buy" else -1)
        for order in trade.select_filled_orders()
    )
    return float(sum(bought))
