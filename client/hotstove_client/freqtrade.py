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
from .freqtrade_sessions import BacktestSession, LiveSession, Session

logger = logging.getLogger("hotstove_client")

_BACKTEST_TIMEOUT_S = 60.0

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
            hooks |= {
                "custom_stake_amount": _staking,
                "confirm_trade_entry": partial(_confirm, self),
                "adjust_trade_position": _adjust,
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


def _staking(session: Session, own: Callback, **given: Any) -> Any:
    """This comes just before an entry is confirmed, and only here is its leverage told."""
    session.leverage = given["leverage"]
    return own(**given)


def _confirm(strategy: HotstoveMixin, session: Session, own: Callback, **given: Any) -> bool:
    # freqtrade takes an exception here for approval.
    try:
        side: Side = "sell" if given["side"] == "short" else "buy"
        pair, rate, now = given["pair"], given["rate"], given["current_time"]
        distance = rate * abs(strategy.stoploss) / session.leverage  # it is a share of the margin
        stop = rate - distance if side == "buy" else rate + distance
        return bool(own(**given)) and session.allows(
            pair,
            side,
            given["amount"] * rate,
            rate,
            given["entry_tag"],
            now,
            stop,
            session.leverage,
        )
    except Exception:
        logger.exception("entry refused, because confirming it failed")
        return False


def _adjust(session: Session, own: Callback, **given: Any) -> Any:
    """freqtrade does not confirm an addition to a position, so it is asked about here."""
    wanted = own(**given)
    stake, tag = (*wanted, None, None)[:2] if isinstance(wanted, tuple) else (wanted, None)
    if stake is None or stake <= 0:
        return wanted
    trade, rate, now = given["trade"], given["current_entry_rate"], given["current_time"]
    size, stop = stake * trade.leverage, trade.stop_loss
    allowed = session.allows(
        trade.pair, trade.entry_side, size, rate, tag, now, stop, trade.leverage
    )
    return wanted if allowed else None
