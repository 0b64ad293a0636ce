"""What the server is told, and when: in a live run, and in a backtest."""

import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple
from uuid import uuid4

from .answers import ClientError, Json, Refused
from .checking import counts_on_a_holding
from .client import Client, Side
from .freqtrade_facts import bars, corrections, order_facts, plan

logger = logging.getLogger("hotstove_client")

_BARS_PER_REQUEST = 1000
_REST = timedelta(seconds=30)
_REMEMBERED_ORDERS = 1000
_ROUNDING = 1e-9
_CANDLES_PER_CATCH_UP = 200


class Entry(NamedTuple):
    """The bot wants this order. A stake is margin, so its size is `leverage` times that."""

    pair: str
    side: Side
    stake: float
    price: float
    leverage: float = 1.0
    min_stake: float = 0.0
    tag: str | None = None
    stop: float | None = None


class Session(ABC):
    """`data` is the strategy's data provider, and `feed` a client that may send ticks."""

    _rests = False  # after the server has failed to answer
    _reconciled = False

    def __init__(
        self, client: Client, feed: Client, data: Any, venue: str, timeframe: str, length: timedelta
    ) -> None:
        self.client = client
        self._feed = feed
        self._data = data
        self._venue = venue
        self._timeframe = timeframe
        self._length = length
        self._sent_until: dict[str, datetime] = {}
        self._refused: dict[tuple[str, str], Json] = {}
        self._signals: dict[tuple[str, str], str] = {}  # the last that was allowed
        self._unfilled: dict[tuple[str, str], float] = {}  # its size, until some of it fills
        self._too_small: dict[tuple[str, str], float] = {}  # to the candle of that cut
        self._resting_until: datetime | None = None

    @abstractmethod
    def loop(self, now: datetime) -> None:
        """The bot starts a round."""

    @abstractmethod
    def filled(self, trade: Any, order: Any, now: datetime) -> None:
        """An order is over, and some of it traded."""

    @abstractmethod
    def _ready(self, pair: str, now: datetime) -> bool:
        """Brings the server up to date before an entry on this pair."""

    def stake_for(self, entry: Entry, now: datetime) -> float:
        """Asks once, and gives the stake that may be entered, which is 0 for a refusal."""
        pair, side, key = entry.pair, entry.side, (entry.pair, entry.side)
        if not self._ready(pair, now):
            logger.warning("%s %s refused: hotstove cannot be reached", side, pair)
            return 0.0
        if self._too_small.get(key) == self._candle_of(now):
            return 0.0
        self._release(pair, side, now, "freqtrade did not fill it, and asks again")
        # A live bot asks every few seconds while its signal lasts. Asking under the same id
        # records one refusal for each candle, and still picks up an override.
        signal = self._refused.pop(key, None)
        if signal is None or self._candle_of(signal["time"]) != self._candle_of(now):
            signal = {"id": uuid4().hex, "time": now, "size": entry.stake * entry.leverage}
            signal |= {"price": entry.price, "text": entry.tag or None}
            signal |= plan(entry.tag, entry.stop, entry.leverage)
        decision = self.client.check(pair, side, intent="entry", **signal)
        if not decision:
            logger.info("%s %s not entered: %s (%s)", side, pair, decision.summary, decision.signal)
            self._refused[key] = signal
            if decision.reason == "unreachable":
                self._rest(now)
            return 0.0
        size = signal["size"] if decision.size is None else float(decision.size)
        self._signals[key], self._unfilled[key] = decision.signal, size
        if counts_on_a_holding(decision):  # freqtrade enters only from flat, or to add.
            why = "the books hold a position that freqtrade does not"
            logger.warning("%s %s not entered: %s", side, pair, why)
            self._release(pair, side, now, why)
            self._reconciled = False
            return 0.0
        if size >= entry.stake * entry.leverage * (1 - _ROUNDING):
            return entry.stake
        logger.info("%s %s is cut: %s (%s)", side, pair, decision.summary, decision.signal)
        if size / entry.leverage < entry.min_stake:  # freqtrade would round it up, past the limit
            self._release(pair, side, now, "the allowed size is below the exchange's minimum")
            self._too_small[key] = self._candle_of(now)
            return 0.0
        return size / entry.leverage

    def is_allowed(self, pair: str, side: Side, size: float) -> bool:
        return size <= self._unfilled.get((pair, side), 0.0) * (1 + _ROUNDING)

    def _release(self, pair: str, side: Side, now: datetime, reason: str) -> None:
        """Gives back the room of an entry that was allowed and has not filled, if there is one."""
        if self._unfilled.pop((pair, side), None) is not None:
            failed = {"kind": "order_failed", "time": now, "signal": self._signals[pair, side]}
            self._report([{**failed, "reason": reason}], now)

    def _rest(self, now: datetime) -> None:
        self._resting_until = now + _REST if self._rests else None

    def _candle_of(self, time: datetime) -> float:
        return time.timestamp() // self._length.total_seconds()

    def _order_facts(self, trade: Any, order: Any, time: datetime, closes: bool) -> list[Json]:
        facts = order_facts(self.client.agent, trade, order, time, closes)
        if order.ft_order_side == trade.entry_side:
            self._unfilled.pop(key := (trade.pair, trade.entry_side), None)
            facts[-1]["signal"] = self._signals.get(key)
        return facts

    def _new_bars(self, candles: Callable[[str], Any], now: datetime) -> list[Json]:
        found = []
        for pair in self._data.current_whitelist():
            after = self._sent_until.get(pair)
            if after is None or after + self._length <= now:
                found += bars(candles(pair), pair, self._venue, self._length, after, now)
        return sorted(found, key=lambda bar: bar["time"])

    def _send_bars(self, ticks: list[Json]) -> None:
        for start in range(0, len(ticks), _BARS_PER_REQUEST):
            batch = ticks[start : start + _BARS_PER_REQUEST]
            try:
                self._feed.send(batch)
            except Refused as refusal:
                hint = "; set HOTSTOVE_FEED_TOKEN" if refusal.status == 403 else ""
                logger.error("hotstove took no candles: %s%s", refusal, hint)
            self._sent_until.update((bar["symbol"], bar["time"]) for bar in batch)

    def _report(self, facts: Iterable[Json], now: datetime) -> None:
        for fact in facts:
            with suppress(Refused):  # the outbox has logged it and set it aside
                if self._resting_until:
                    self.client.report(fact, deliver=False)
                elif not self.client.report(fact).acknowledged:
                    self._rest(now)


class LiveSession(Session):
    """The bot's exits run on this thread, so a silent server may stall it only once in a while."""

    _rests = True

    def __init__(self, *shared: Any, open_trades: Callable[[], Iterable[Any]]) -> None:
        super().__init__(*shared)
        self._open_trades = open_trades
        self._reported: deque[tuple[str, str]] = deque(maxlen=_REMEMBERED_ORDERS)

    def loop(self, now: datetime) -> None:
        if self._resting_until and now < self._resting_until:
            return
        try:
            self._send_bars(self._new_bars(self._candles, now))
            self.client.flush()
            self._resting_until = None
            if not self._reconciled:
                self._reconcile(now)
        except ClientError as error:
            logger.warning("%s; trying again in %d seconds", error, _REST.seconds)
            self._rest(now)

    def filled(self, trade: Any, order: Any, now: datetime) -> None:
        # freqtrade announces an order again when it looks up its fee later.
        if (name := (trade.pair, order.order_id)) not in self._reported:
            time = order.order_filled_utc or now
            self._report(self._order_facts(trade, order, time, not trade.is_open), now)
            self._reported.append(name)

    def _ready(self, pair: str, now: datetime) -> bool:
        return self._resting_until is None

    def _candles(self, pair: str) -> Any:
        return self._data.ohlcv(pair, self._timeframe, copy=False)

    def _reconcile(self, now: datetime) -> None:
        """Else the sale of a trade that was opened without hotstove would be booked as a short."""
        agent = self.client.agent
        ledger = self.client.state()["agents"].get(agent, {}).get("positions", {})
        pairs = self._data.current_whitelist()
        self._report(corrections(agent, ledger, self._open_trades(), pairs), now)
        self._reconciled = True


class BacktestSession(Session):
    """`step` is the length of the candles on which orders fill: the detail timeframe, if set."""

    def __init__(self, *shared: Any, step: timedelta) -> None:
        super().__init__(*shared)
        self._step = step
        self._history = {
            pair: self._data.historic_ohlcv(pair, self._timeframe)
            for pair in self._data.current_whitelist()
        }
        self._last_start = max(
            candles["date"].iloc[-1] for candles in self._history.values() if not candles.empty
        )
        self._rounds = 0
        self._ending = False
        self._held: list[Json] = []

    def loop(self, now: datetime) -> None:
        self._rounds += 1
        self._ending = now >= self._last_start  # no callback marks the end of a backtest
        if self._ending or self._rounds % _CANDLES_PER_CATCH_UP == 0:
            self._catch_up(now)

    def filled(self, trade: Any, order: Any, now: datetime) -> None:
        if order.ft_order_side == trade.entry_side:
            self._ready(trade.pair, now)
            self._report(self._order_facts(trade, order, now, closes=False), now)
            return
        # freqtrade dates an exit at the start of the candle whose high or low caused it. Told
        # at once, its outcome would reach other pairs' entries before it could be known.
        closes = order.safe_filled >= trade.amount  # a backtest updates the trade only afterwards
        self._held += self._order_facts(trade, order, now + self._step, closes)
        if self._ending:
            self._catch_up(now + self._step)

    def _ready(self, pair: str, now: datetime) -> bool:
        for fact in self._held:
            if fact["symbol"] == pair:
                fact["time"] = min(fact["time"], now)
        return self._catch_up(now)

    def _catch_up(self, now: datetime) -> bool:
        due = [fact for fact in self._held if fact["time"] <= now]
        self._held = [fact for fact in self._held if fact["time"] > now]
        facts = self._new_bars(self._history.__getitem__, now) + due
        facts.sort(key=lambda fact: fact["time"])  # stable, so bars go first
        reached = True
        for are_bars, run in groupby(facts, key=lambda fact: fact["kind"] == "tick"):
            if not are_bars:
                self._report(run, now)
            elif reached:
                try:
                    self._send_bars(list(run))
                except ClientError as error:
                    logger.error("%s; this backtest's result cannot be trusted", error)
                    reached = False
        return reached
