"""The reconciler reads the exchange's history into the books, and follows orders to their end."""

import logging
import threading
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal

import ccxt

from ..answers import ClientError, Json, Refused, Unreachable
from .booking import SKEW_MS, Bookkeeper, fees_of, row_name, row_order
from .comparison import Comparison
from .journal import Cursor, Journal, Order
from .markets import Market, number
from .venue import DAY_MS, Snapshot, Venue, now_ms

logger = logging.getLogger("hotstove_client")

OVERLAP_MS = 300_000  # An exchange may list a trade this late.
GRACE_MS = 60_000  # An order of unknown fate keeps its room this long.
RENEW_MS = 120_000

_ENDINGS = ("closed", "canceled", "expired", "rejected")
_USED_UP = Decimal("0.98")  # The server gives up a smaller rest by itself.
_OPENING_TRIES = 5
_SIGNALS_PER_FACT = 1000


def cause_of(error: Exception) -> str:
    """The text of an exchange's error may hold a signed URL, which belongs in no log."""
    return type(error).__name__ if isinstance(error, ccxt.BaseError) else str(error)


class Reconciler:
    def __init__(self, journal: Journal, venue: Venue, symbols: list[str]) -> None:
        self._journal, self._venue, self._memory = journal, venue, journal.memory
        self._client, self._symbols = journal.client, symbols
        self._books = Bookkeeper(journal, venue)
        self._comparison = Comparison(journal, venue, self._books)
        self._reading, self._round = threading.RLock(), threading.Lock()
        self._renewed_ms = 0
        self._may_tick = True
        self._stirred: set[str] = set()

    def stir(self, symbol: str | None) -> None:
        """Marks a symbol, or all that have orders, to be read before the next decision."""
        with self._journal.lock:
            self._stirred |= {symbol} if symbol else {each.symbol for each in self._memory.orders}

    def note(self, order: Order, answer: Json) -> None:
        if (status := answer.get("status")) in _ENDINGS:
            with self._journal.lock:
                order.ended_ms, order.ending = order.ended_ms or now_ms(), f"it was {status}"
                if answer.get("filled") is not None or status == "rejected":
                    order.filled = number(answer.get("filled"))

    def catch_up(self, market: Market | None = None) -> None:
        """Books what the bot's latest orders did, and all that is new in this market."""
        with self._reading:
            self._open(market)
            with self._journal.lock:
                stirred, self._stirred = self._stirred, set()
            if market and market.symbol not in stirred:
                self._read(market)
            for symbol in sorted(stirred):
                if other := self._venue.listed(symbol):
                    self._open(other)
                    if not self._refresh(other, funding=False) and other == market:
                        self._read(other)  # Its failure now reaches the bot.
            self._journal.save()

    def run(self) -> None:
        """Does one whole round."""
        with self._round:
            with self._reading:
                self._open(None)
            with self._journal.lock:
                symbols = {*self._memory.cursors, *(each.symbol for each in self._memory.orders)}
            markets = [market for name in sorted(symbols) if (market := self._venue.listed(name))]
            quotes = {self._books.coin_market(market.settle) for market in markets}
            with suppress(ClientError):  # A server that hangs is waited for once.
                for market in filter(None, {*markets, *quotes}):
                    with suppress(ccxt.BaseError):
                        self.tick(market.symbol)
            for market in markets:
                self._refresh(market, funding=True)
            self._renew()
            self._journal.save()
            self._compare()
            self._journal.save()
            self._client.flush()

    def tick(self, symbol: str) -> Decimal:
        price = self._venue.price(symbol)
        try:
            if self._may_tick:
                self._client.tick(symbol, price)
        except Refused as refusal:
            self._may_tick = refusal.status != 403
            logger.warning("hotstove takes no price from this bot: %s", refusal)
        return price

    def _prices(self, markets: Iterable[Market]) -> dict[Market, Decimal]:
        """A market that was delisted has no price, and holds up no other."""
        prices = {}
        for market in markets:
            with suppress(ccxt.NullResponse, ccxt.BadSymbol):
                prices[market] = self.tick(market.symbol)
        return prices

    def _own_books(self) -> Json:
        books: Json = self._client.state()["agents"].get(self._client.agent, {})
        return books

    def _open(self, market: Market | None) -> None:
        """Takes the opening balance of each wallet that is new to the journal."""
        memory, venue = self._memory, self._venue
        if not venue.exchange.markets:
            venue.call("load_markets")
        wanted = [*map(venue.market, self._symbols), *([market] if market else [])]
        wallets = {each.wallet for each in wanted} or {*memory.wallets} or {venue.default_wallet()}
        for wallet in sorted(wallets - memory.wallets.keys()):
            books = self._own_books()
            named = books.get("account", {}).get("currency")
            memory.currency = memory.currency or named or (wanted[0].settle if wanted else None)
            if memory.currency:
                self._open_wallet(wallet, [each for each in wanted if each.wallet == wallet], books)
        for each in wanted:
            self._follow(each).used_ms = now_ms()

    def _open_wallet(self, wallet: str, wanted: list[Market], books: Json) -> None:
        """Takes a snapshot that no trade raced. The trades before it are history."""
        since, seen = now_ms() - OVERLAP_MS, dict[Market, dict[str, int]]()

        def is_quiet(markets: list[Market]) -> bool:
            before = dict(seen)
            for market in {*markets, *seen}:
                rows = self._venue.trades(market, since) + self._funding(market, since)
                seen[market] = {row_name(row): row["timestamp"] for row in rows}
            return all(rows.keys() == before.get(each, {}).keys() for each, rows in seen.items())

        is_quiet(wanted + self._comparison.markets_in(Snapshot(), books, [wallet]))
        for _ in range(_OPENING_TRIES):
            at, snapshot = now_ms(), self._venue.snapshot([wallet])
            if is_quiet(self._comparison.markets_in(snapshot, books, [wallet])):
                break
        else:
            raise Unreachable(f"{self._venue.name} kept trading while its balance was read")
        prices = self._prices(market for market in seen if market.spot)
        with self._journal.lock:
            self._memory.wallets[wallet] = at
            for market, rows in seen.items():
                self._memory.cursors[market.symbol] = Cursor(since, at, rows, since)
                for order in self._journal.orders_in(market.symbol):
                    if not (order.rests or order.in_flight):  # The snapshot has what it did.
                        self._journal.forget(order)
            self._comparison.open(snapshot, books, prices, at - GRACE_MS)
        self._journal.save()

    def _follow(self, market: Market) -> Cursor:
        memory = self._memory
        with self._journal.lock:
            since = max(memory.wallets.get(market.wallet, 0), memory.compared_ms - OVERLAP_MS)
            return memory.cursors.setdefault(market.symbol, Cursor(since, now_ms(), {}, since))

    def _funding(self, market: Market, since: int) -> list[Json]:
        """Funding that the exchange will not list holds up no fill, and shows in the balance."""
        try:
            return self._venue.funding(market, since)
        except ccxt.ExchangeError as error:
            logger.warning("hotstove cannot read %s's funding: %s", market.symbol, cause_of(error))
            return []

    def _read(self, market: Market, *, funding: bool = False) -> None:
        """Books the market's new trades and payments, in the order of their times."""
        with self._reading:
            cursor, started = self._follow(market), now_ms()

            def new(rows: list[Json]) -> dict[str, Json]:
                return {name: row for row in rows if (name := row_name(row)) not in cursor.seen}

            fresh = new(self._venue.trades(market, cursor.since_ms))
            if funding := funding or bool(fresh and self._journal.holding(market)):
                fresh |= new(self._funding(market, cursor.funding_since_ms))
            coins = {asset for row in fresh.values() for asset in fees_of(row)}
            pairs = map(self._books.fee_market, coins - {None, market.base, market.settle})
            prices = {pair.base: self._venue.price(pair.symbol) for pair in pairs if pair}
            with self._journal.lock:
                for name, row in sorted(fresh.items(), key=lambda each: row_order(each[1])):
                    if self._awaits_answer(market, row):
                        return
                    if row.get("side"):
                        self._books.trade(market, row, prices)
                    else:
                        self._books.funding(market, row)
                    cursor.seen[name], cursor.used_ms = row["timestamp"], started
                cursor.since_ms = max(cursor.since_ms, started - OVERLAP_MS)
                if funding or market.spot:
                    cursor.funding_since_ms = max(cursor.funding_since_ms, started - OVERLAP_MS)
                oldest = min(cursor.since_ms, cursor.funding_since_ms)
                cursor.seen = {name: at for name, at in cursor.seen.items() if at >= oldest}

    def _awaits_answer(self, market: Market, row: Json) -> bool:
        """A trade may be listed before its order's answer has told us the id."""
        orders = self._journal.orders_in(market.symbol)
        return all(order.id != row.get("order") for order in orders if order.id) and any(
            order.in_flight and order.sent_ms <= row["timestamp"] + SKEW_MS
            for order in orders
            if order.side == row.get("side")
        )

    def _refresh(self, market: Market, *, funding: bool) -> bool:
        """Reads a market's orders and history. One that fails holds up no other."""
        try:
            with self._reading:
                self._open(None if market.wallet in self._memory.wallets else market)
                with suppress(ccxt.NotSupported):
                    self._look_up_orders(market)
                self._read(market, funding=funding)
                self._settle(market)
        except ccxt.BaseError as error:
            logger.warning("hotstove cannot read %s: %s", market.symbol, cause_of(error))
            return False
        return True

    def _look_up_orders(self, market: Market) -> None:
        orders = self._journal.orders_in(market.symbol)
        live = [order for order in orders if order.ended_ms is None and not order.in_flight]
        if not live:
            return
        rows = self._venue.open_orders(market, triggers=any(order.trigger for order in live))
        listed = {row["id"]: row for row in rows}
        for order in live:
            if order.id is None:  # Its call timed out.
                known = {each.id for each in self._journal.orders_in(market.symbol)}
                like = (
                    row for id, row in listed.items() if id not in known and is_like(order, row)
                )
                order.id = next(like, {}).get("id")
            if order.id in listed:  # An edit whose answer was lost may have changed its amount.
                order.amount = number(listed[order.id].get("amount")) or order.amount
                continue
            if order.id and not order.trigger:
                with suppress(ccxt.ExchangeError):
                    self.note(order, found := self._venue.order(order.id, market))
                    if found.get("status") == "open":  # The list was only its first page.
                        continue
            if order.ended_ms is None and now_ms() - order.sent_ms >= GRACE_MS:
                order.ended_ms = now_ms()

    def _settle(self, market: Market) -> None:
        """Gives back the room of orders that are over, once no fill of theirs can be missing."""
        with self._journal.lock:
            orders = self._journal.orders_in(market.symbol)
            for order in orders:
                if order.ended_ms is None or order.in_flight:
                    continue
                is_old = now_ms() - order.ended_ms >= GRACE_MS
                if is_old or (order.filled is not None and not order.unbooked):
                    has_room = order.booked < order.reserved * _USED_UP
                    order.reserved = Decimal(0)
                    # An order and its edits share a signal, and the last of them gives it up.
                    if has_room and not any(o.reserved for o in orders if o.signal == order.signal):
                        failed = {"signal": order.signal, "reason": order.ending}
                        self._journal.report({"kind": "order_failed", **failed})
                if is_old:
                    self._journal.forget(order)

    def _renew(self) -> None:
        if (now := now_ms()) - self._renewed_ms < RENEW_MS:
            return
        with self._journal.lock:
            signals = sorted({o.signal for o in self._memory.orders if o.signal and o.left})
        for start in range(0, len(signals), _SIGNALS_PER_FACT):
            batch = signals[start : start + _SIGNALS_PER_FACT]
            self._journal.report({"kind": "open_orders", "signals": batch})
            self._renewed_ms = now

    def _compare(self) -> None:
        """What moved while the snapshot was taken waits for the next round."""
        memory, journal = self._memory, self._journal
        if not (wallets := [*memory.wallets]):
            return
        with journal.lock:
            before = journal.changes.copy()
        journal.save()
        books, snapshot = self._own_books(), self._venue.snapshot(wallets)
        with journal.lock:
            differs = self._comparison.differences(snapshot, books)
            markets = self._comparison.markets_in(snapshot, books, wallets, among=differs)
            markets += filter(None, map(self._venue.listed, memory.cursors))
        unsure: set[str] = set()
        for market in set(markets) if differs else ():
            if not self._refresh(market, funding=True):
                unsure |= {*market.holdings(), market.settle}
        standing = self._comparison.suspects.keys() & differs.keys()
        prices = self._prices({market for market in markets if market.holdings() & standing})
        with journal.lock:
            unsure |= (journal.changes - before).keys()
            self._comparison.judge(snapshot, books, prices, unsure)
            if not (differs or unsure):
                memory.compared_ms = now_ms()
                self._drop_idle()

    def _drop_idle(self) -> None:
        for symbol, cursor in list(self._memory.cursors.items()):
            market = self._venue.listed(symbol)
            is_held = market and not market.holdings().isdisjoint(self._memory.held)
            is_idle = now_ms() - cursor.used_ms > DAY_MS and not self._journal.orders_in(symbol)
            if is_idle and not is_held:
                del self._memory.cursors[symbol]


def is_like(order: Order, row: Json) -> bool:
    """Tells whether an order of the exchange's may be this one, whose amount it has rounded."""
    is_same = row.get("symbol") in (order.symbol, None) and row.get("side") in (order.side, None)
    amount = number(row.get("amount")) or order.amount
    return is_same and order.amount * Decimal("0.9") <= amount <= order.amount * Decimal("1.001")
