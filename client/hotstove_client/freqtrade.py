"""Puts hotstove in front of a freqtrade strategy."""

import logging
import os
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any
from uuid import uuid4

from freqtrade.exceptions import OperationalException  # type: ignore[import-not-found]
from freqtrade.exchange import timeframe_to_seconds  # type: ignore[import-not-found]
from freqtrade.persistence import Trade  # type: ignore[import-not-found]
from freqtrade.strategy import IStrategy  # type: ignore[import-not-found]

from .answers import ClientError
from .client import Client, Side
from .freqtrade_sessions import BacktestSession, Entry, LiveSession, Session

logger = logging.getLogger("hotstove_client")

_BACKTEST_TIMEOUT_S = 60.0
_LIVE_TIMEOUT_S = 1.4  # The bot's exits wait for as long as any call does.
_ROUNDED_UP = 1.3  # freqtrade raises a stake to the exchange's minimum by at most this factor.

Callback = Callable[..., Any]


class HotstoveMixin:
    """Sends candles, asks before entries and reports fills: `class My(HotstoveMixin, IStrategy)`.

    The strategy's own callbacks are wrapped when the bot starts, so they need no `super()`.
    Tokens come from the environment only, because freqtrade copies its configuration and the
    strategy's source into backtest results.
    """

    hotstove_watch_only = False
    hotstove_url: str | None = None
    hotstove_desk: str | None = None
    hotstove_agent: str | None = None

    config: dict[str, Any]
    dp: Any
    max_entry_position_adjustment: int
    order_time_in_force: dict[str, str]
    order_types: dict[str, Any]
    stoploss: float
    timeframe: str

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if IStrategy in cls.__mro__[: cls.__mro__.index(HotstoveMixin)]:
            raise OperationalException(f"HotstoveMixin must be the first base of {cls.__name__}")

    def ft_bot_start(self, **kwargs: Any) -> None:
        super().ft_bot_start(**kwargs)  # type: ignore[misc]
        mode = self.config["runmode"].value
        if mode not in ("live", "dry_run", "backtest"):
            logger.warning("hotstove is off in %s mode", mode)
            return
        try:
            session = self._hotstove_session(mode)
        except (ValueError, ClientError) as error:
            raise OperationalException(str(error)) from None
        logger.info("hotstove: agent %s on desk %s", session.client.agent, session.client.desk)
        hooks: dict[str, Callback] = {"bot_loop_start": _loop, "order_filled": _filled}
        if not self.hotstove_watch_only:
            confirm = partial(type(self).confirm_trade_entry, self)  # type: ignore[attr-defined]
            hooks |= {
                "custom_stake_amount": partial(_stake, self, confirm),
                "confirm_trade_entry": _confirm,
                "adjust_trade_position": partial(_adjust, self),
            }
        for name, hook in hooks.items():
            # The webserver starts one strategy object for several backtests.
            own = getattr(type(self), name).__get__(self)
            setattr(self, name, update_wrapper(partial(hook, session, own), own))

    def _hotstove_session(self, mode: str) -> Session:
        backtest = mode == "backtest"
        agent = self.hotstove_agent or type(self).__name__ + ("-dry" if mode == "dry_run" else "")
        options: dict[str, Any] = {
            "url": self.hotstove_url,
            "desk": self.hotstove_desk,
            "outbox": Path(self.config["user_data_dir"]) / "hotstove-outbox.sqlite",
            "timeout_s": _LIVE_TIMEOUT_S,
        }
        if backtest:
            desk = f"backtest-{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid4().hex[:4]}"
            options |= {"desk": desk, "timeout_s": _BACKTEST_TIMEOUT_S}
        client = Client(agent, **options)
        feed_token = None if backtest else os.environ.get("HOTSTOVE_FEED_TOKEN")
        feed = Client(agent, token=feed_token, **options) if feed_token else client
        venue = self.config["exchange"]["name"]
        shared = (client, feed, self.dp, venue, self.timeframe, _length(self.timeframe))
        if not backtest:
            return LiveSession(*shared, open_trades=partial(Trade.get_trades_proxy, is_open=True))
        client.state()  # a backtest that refuses everything for want of a server would mislead
        step = _length(self.config.get("timeframe_detail") or self.timeframe)
        return BacktestSession(*shared, step=step)


def _length(timeframe: str) -> timedelta:
    return timedelta(seconds=timeframe_to_seconds(timeframe))


def _loop(session: Session, own: Callback, **given: Any) -> None:
    try:
        session.loop(given["current_time"])
    finally:
        own(**given)


def _filled(session: Session, own: Callback, **given: Any) -> None:
    try:
        if given["order"].safe_filled:
            session.filled(given["trade"], given["order"], given["current_time"])
    finally:
        own(**given)


def _stake(
    strategy: HotstoveMixin, confirm: Callback, session: Session, own: Callback, **given: Any
) -> float:
    """Only here can an entry be resized, so here it is asked about.

    The strategy's own confirmation comes first, or an entry that it drops would use up limits.
    """
    try:
        stake = own(**given)
    except Exception:
        logger.exception("custom_stake_amount failed, so the proposed stake stands")
        stake = given["proposed_stake"]
    try:
        pair, rate, now = given["pair"], given["current_rate"], given["current_time"]
        side, leverage, tag = _side(given), given["leverage"], given["entry_tag"]
        stake = _valid_stake(stake, given)
        if not stake or not confirm(
            pair=pair,
            order_type=strategy.order_types["entry"],
            amount=stake / rate * leverage,
            rate=rate,
            time_in_force=strategy.order_time_in_force["entry"],
            current_time=now,
            entry_tag=tag,
            side=given["side"],
        ):
            return 0.0
        distance = rate * abs(strategy.stoploss) / leverage  # it is a share of the margin
        stop = rate - distance if side == "buy" else rate + distance
        least = given["min_stake"] or 0.0
        return session.stake_for(Entry(pair, side, stake, rate, leverage, least, tag, stop), now)
    except Exception:  # freqtrade would take it for the proposed stake.
        logger.exception("entry refused, because confirming it failed")
        return 0.0


def _confirm(session: Session, own: Callback, **given: Any) -> bool:
    """The question has been asked, and this only holds the final order against its answer."""
    return session.is_allowed(given["pair"], _side(given), given["amount"] * given["rate"])


def _adjust(strategy: HotstoveMixin, session: Session, own: Callback, **given: Any) -> Any:
    """freqtrade does not confirm an addition to a position, so it is asked about here."""
    wanted = own(**given)
    stake, tag = (*wanted, None, None)[:2] if isinstance(wanted, tuple) else (wanted, None)
    if stake is None or stake <= 0:
        return wanted
    trade, rate, now = given["trade"], given["current_entry_rate"], given["current_time"]
    # freqtrade calls in every round, also while it would drop the addition or has placed it.
    is_spent = -1 < strategy.max_entry_position_adjustment < trade.nr_of_successful_entries
    is_placed = any(order.ft_order_side == trade.entry_side for order in trade.open_orders)
    if is_spent or is_placed or not (stake := _valid_stake(stake, given)):
        return None
    least, stop = given["min_stake"] or 0.0, trade.stop_loss
    entry = Entry(trade.pair, trade.entry_side, stake, rate, trade.leverage, least, tag, stop)
    if not (stake := session.stake_for(entry, now)):
        return None
    return (stake, tag) if isinstance(wanted, tuple) else stake


def _side(given: dict[str, Any]) -> Side:
    return "sell" if given["side"] == "short" else "buy"


def _valid_stake(stake: float | None, given: dict[str, Any]) -> float:
    """Gives the stake that freqtrade would make of this one, or 0 if it would drop the order."""
    least, most = given["min_stake"] or 0.0, given["max_stake"]
    if not stake or stake <= 0 or stake * _ROUNDED_UP < least or least > most:
        return 0.0
    return float(min(max(stake, least), most))
