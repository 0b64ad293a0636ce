"""This module holds a snapshot of the exchange against the journal and the server's books."""

import logging
from collections.abc import Container
from decimal import Decimal

from ..answers import Json
from .booking import Bookkeeper
from .journal import Journal
from .markets import ZERO, Market, number
from .venue import Snapshot, Venue, now_ms

logger = logging.getLogger("hotstove_client")

_CASH_TOLERANCE = Decimal("1e-4")  # of a balance
_MARK_TOLERANCE = Decimal("1e-3")  # of positions, whose price moves between two requests
_EQUITY_TOLERANCE = Decimal("1.05")
_FINEST = Decimal("1e-8")


class Comparison:
    """Its callers hold the journal's lock. `books` is the agent's part of the desk's state."""

    def __init__(self, journal: Journal, venue: Venue, bookkeeper: Bookkeeper) -> None:
        self._journal, self._venue, self._memory = journal, venue, journal.memory
        self._books = bookkeeper
        self.suspects: dict[str, bool] = {}  # whether the exchange had more, in the last round
        self._told: dict[str, tuple[Decimal, Decimal]] = {}

    def markets_in(
        self,
        snapshot: Snapshot,
        books: Json,
        wallets: list[str],
        among: Container[str] | None = None,
    ) -> list[Market]:
        """Lists the markets in which either side holds something."""
        found = {key: market for key, (market, _) in self.booked(books).items()}
        found |= {key: market for key, (market, _) in snapshot.details.items()}
        for asset in snapshot.balances:
            if asset not in found and (market := self._books.coin_market(asset)):
                found[asset] = market
        keys = found if among is None else [key for key in found if key in among]
        return [found[key] for key in keys if found[key].wallet in wallets]

    def open(self, snapshot: Snapshot, books: Json, prices: dict[Market, Decimal], at: int) -> None:
        """States what the account holds and the books lack, and starts to follow its balances."""
        memory, booked = self._memory, self.booked(books)
        if len(memory.wallets) == 1 or [*memory.wallets][-1] == "spot":
            memory.balances.clear()
            for asset in snapshot.balances:
                memory.balances[asset], memory.slack[asset] = self._measured(snapshot, asset)
        for key, (market, position) in snapshot.details.items():
            memory.held[key] = amount = snapshot.positions[key]
            if key not in booked:
                self._books.state(market, key, amount, number(position.get("entryPrice")), at)
        for market, price in sorted(prices.items(), key=lambda p: p[0].quote != memory.currency):
            coin, amount = market.base, snapshot.balances.get(market.base, ZERO)
            if coin in booked:
                is_same = not market.is_tradable(abs(amount - booked[coin][1]), price)
                memory.held[coin] = booked[coin][1] if is_same else amount
            elif coin not in memory.held and market.is_tradable(abs(amount), price):
                self._books.state(market, coin, amount, price, at)
        if len(memory.wallets) > 1:
            logger.warning("hotstove compares no cash for a bot that trades in several wallets")
        else:
            self._check_equity(snapshot, books, prices)

    def differences(self, snapshot: Snapshot, books: Json) -> dict[str, tuple[Decimal, Decimal]]:
        """Gives what is expected and what is there, for each holding and balance that differs."""
        memory, booked = self._memory, self.booked(books)
        found = {}
        for key in {
            *snapshot.balances,
            *memory.balances,
            *snapshot.positions,
            *memory.held,
            *booked,
        }:
            market, expected = booked.get(key) or (self._market_of(key), ZERO)
            held = memory.held.get(key, ZERO)
            if market and market.wallet in memory.wallets:
                actual = snapshot.positions.get(key, ZERO)
                if market.spot:
                    actual = held + self._gap(snapshot, key, market.lot)
                    actual = actual if self._venue.may_borrow() else max(actual, ZERO)
                if max(abs(actual - expected), abs(actual - held)) >= (market.lot or _FINEST):
                    found[key] = expected, actual
            elif "/" not in key and len(memory.wallets) == 1 and (gap := self._gap(snapshot, key)):
                total = snapshot.balances.get(key, ZERO)
                found[key] = total - gap, total
        return found

    def judge(
        self, snapshot: Snapshot, books: Json, prices: dict[Market, Decimal], unsure: set[str]
    ) -> None:
        """Reports and corrects each difference that has stood for two rounds."""
        memory, booked = self._memory, self.booked(books)
        found, before = self.differences(snapshot, books), self.suspects
        # A balance holds its positions' cost, so it can be judged only once they agree.
        off = (self._market_of(key) for key in found if "/" in key and key not in self._told)
        unsure = unsure | {market.settle for market in off if market}
        self.suspects = {key: more for key, more in before.items() if key in unsure}
        self._told = {key: told for key, told in self._told.items() if key in found}
        for key in sorted(found.keys() - unsure):
            expected, actual = found[key]
            if before.get(key) != (actual > expected):
                self.suspects[key] = actual > expected
            elif self._told.get(key) != found[key]:  # Else the books would not take the correction.
                self._told[key] = found[key]
                market = booked[key][0] if key in booked else self._market_of(key)
                self._correct(snapshot, key, market, prices, expected, actual)
        for asset in memory.balances.keys() - unsure - found.keys():
            measured, slack = self._measured(snapshot, asset)
            if not slack:  # The balance is exact, so the doubt that has built up can go.
                doubt = memory.slack.pop(asset, ZERO)
                memory.balances[asset] += max(-doubt, min(measured - memory.balances[asset], doubt))

    def _correct(
        self,
        snapshot: Snapshot,
        key: str,
        market: Market | None,
        prices: dict[Market, Decimal],
        expected: Decimal,
        actual: Decimal,
    ) -> None:
        memory = self._memory
        if "/" not in key:
            memory.balances[key], memory.slack[key] = self._measured(snapshot, key)
        if market is None or market.wallet not in memory.wallets:
            self._books.differs(expected, actual, key=key)
            return
        if not market.spot:
            price = number(snapshot.details.get(key, (market, {}))[1].get("entryPrice"))
            # The books close what has gone at the last price, and take what is new at its entry.
            held = memory.held.get(key, ZERO)
            closed = held if held * actual <= 0 else held - min(held, actual, key=abs)
            for amount, at_price in (
                (-closed, prices.get(market)),
                (actual - held + closed, price),
            ):
                if amount and at_price:
                    self._books.pay(market.settle, -market.cost(amount, at_price), market)
        else:
            price = ZERO if expected else prices.get(market, ZERO)
            if price and not market.is_tradable(abs(actual), price):
                return  # Dust is no position.
        if abs(actual - expected) < (market.lot or _FINEST):
            memory.held[key] = actual
            return
        cursor = memory.cursors.get(market.symbol)
        at = max(now_ms(), max(cursor.seen.values(), default=0) + 1 if cursor else 0)
        self._books.differs(expected, actual, market, key)
        self._books.state(market, key, actual, price, at)

    def _market_of(self, key: str) -> Market | None:
        if "/" in key:
            return self._venue.listed(key.partition(" ")[0])
        followed = filter(None, map(self._venue.listed, self._memory.cursors))
        pairs = (each for each in followed if each.spot and each.base == key)
        return self._books.coin_market(key) or next(pairs, None)

    def booked(self, books: Json) -> dict[str, tuple[Market, Decimal]]:
        booked: dict[str, tuple[Market, Decimal]] = {}
        for name, position in books.get("positions", {}).items():
            symbol, _, side = name.partition(" ")
            spellings = (each for each in self._memory.cursors if each.upper() == symbol.upper())
            if market := self._venue.listed(next(spellings, symbol)):
                first, amount = booked.get(key := market.key(side or None), (market, ZERO))
                booked[key] = first, amount + number(position["quantity"]) / market.unit
        return booked

    def _measured(self, snapshot: Snapshot, asset: str) -> tuple[Decimal, Decimal]:
        """Gives a balance less the cost of its positions, and how far that may be off.

        Some exchanges count open gains in a balance and others do not, so either is taken.
        """
        value, gain, slack = snapshot.balances.get(asset, ZERO), ZERO, ZERO
        for key, (market, position) in snapshot.details.items():
            if market.settle == asset and len(self._memory.wallets) == 1:
                price = number(position.get("entryPrice") or position.get("markPrice") or 1)
                cost = market.cost(snapshot.positions[key], price)
                value, slack = value - cost, slack + abs(cost) * _MARK_TOLERANCE
                gain += number(position.get("unrealizedPnl"))
        return value - gain / 2, slack + abs(gain) / 2

    def _gap(self, snapshot: Snapshot, asset: str, least: Decimal = ZERO) -> Decimal:
        measured, slack = self._measured(snapshot, asset)
        gap = measured - self._memory.balances.get(asset, ZERO)
        least = least or max(abs(snapshot.balances.get(asset, ZERO)) * _CASH_TOLERANCE, _FINEST)
        return gap if abs(gap) >= slack + self._memory.slack.get(asset, ZERO) + least else ZERO

    def _check_equity(self, snapshot: Snapshot, books: Json, prices: dict[Market, Decimal]) -> None:
        """Limits in percent are too loose if the books start with more than the account has."""
        currency = self._memory.currency
        rates = {market.base: price for market, price in prices.items() if market.quote == currency}
        rates[currency or ""] = Decimal(1)
        if snapshot.balances.keys() <= rates.keys():
            worth = sum((rates[name] * amount for name, amount in snapshot.balances.items()), ZERO)
            equity = number(books.get("account", {}).get("equity"))
            if equity > worth * _EQUITY_TOLERANCE:
                self._books.differs(equity, worth)
