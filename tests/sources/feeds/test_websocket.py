import time
from itertools import count, pairwise

import pytest

from hotstove.schemas.clock import now
from hotstove.schemas.times import MINUTE, SECOND
from hotstove.sources.feeds import bars, polling
from hotstove.sources.feeds.exchange import Exchange
from support.exchange_server import ExchangeServer, KrakenServer, now_ms
from support.feeds import collect
from support.loopback import Response
from support.ticker_socket import TickerSocket

BTC = "BTC/USDT"


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    monkeypatch.setattr(polling, "_FIRST_RETRY_S", 0.1)


def watch(server, socket, until, symbols=(BTC,), interval="1m", back=3 * MINUTE, **settings):
    settings = {"feed_websocket_url": socket.url, "feed_price_interval_s": 0.1, **settings}
    with server, socket:
        since = dict.fromkeys(symbols, now() - back)
        return collect(server, bars=(interval, since), prices=True, until=until, **settings)


def prices(got, symbol=BTC):
    return [fact for fact in got.facts if fact.symbol == symbol and not fact.interval_s]


def streamed(got, symbol=BTC):
    return [tick for tick in prices(got, symbol) if tick.price >= 200]


def said(got):
    return [warning for warning in got.warnings if "websocket" in warning]


def moving_market():
    last = count(100, 0.01)
    ticker = {"symbol": "BTCUSDT"}
    return ExchangeServer(
        **{"24hr": lambda _: Response({**ticker, "lastPrice": next(last), "closeTime": now_ms()})}
    )


def test_a_flood_gives_each_market_its_latest_price_at_a_bounded_rate():
    symbols, socket = (BTC, "ETH/USDT", "BTC/USDT:USDT"), TickerSocket(pause_s=0.002)
    started = time.monotonic()
    got = watch(
        ExchangeServer(),
        socket,
        lambda got: all(len(streamed(got, symbol)) >= 4 for symbol in symbols),
        symbols,
        feed_price_interval_s=0.3,
    )
    assert (got.warnings, len(socket.connected_at)) == ([], 2)
    for symbol in symbols:
        ticks = streamed(got, symbol)
        assert len(ticks) <= (time.monotonic() - started) / 0.3 + 1
        assert ticks[-1].price - ticks[0].price > 2 * len(ticks)
        assert all(a.time < b.time and a.price < b.price for a, b in pairwise(ticks))


@pytest.mark.parametrize("exchange", [ExchangeServer, KrakenServer])
def test_a_lost_connection_is_made_again_with_a_growing_back_off(exchange):
    socket = TickerSocket("drop", "close", "close", bursts=1)
    got = watch(exchange(), socket, lambda got: any(tick.price > 205 for tick in prices(got)))
    assert (len(said(got)), len(socket.connected_at)) == (3, 4)
    waits_s = [later - earlier for earlier, later in pairwise(socket.connected_at)]
    assert all(wait_s >= least_s for wait_s, least_s in zip(waits_s, [0.1, 0.2, 0.4], strict=True))


@pytest.mark.parametrize("fault", ["stall", "lag"])
def test_silence_is_noticed_and_prices_are_polled_meanwhile(fault):
    def has_recovered(got):
        return said(got) and prices(got)[-1].price > 220

    got = watch(moving_market(), TickerSocket(fault), has_recovered, feed_timeout_s=1.5)
    assert "it has sent no current price for 1.5 s" in said(got)[0]
    after = prices(got)[prices(got).index(streamed(got)[0]) :]
    assert 100 <= min(tick.price for tick in after) < 200


def test_a_market_at_rest_keeps_its_connection_and_a_fresh_price():
    socket = TickerSocket("stall", bursts=1)
    server = ExchangeServer(**{"24hr": Response({"symbol": "BTCUSDT", "lastPrice": "200"})})

    def outlasts_the_timeout(got):
        return prices(got) and prices(got)[-1].time - prices(got)[0].time > 5 * SECOND

    got = watch(server, socket, outlasts_the_timeout, feed_timeout_s=4)
    assert (said(got), len(socket.connected_at)) == ([], 1)


def test_after_a_break_the_missed_bars_go_before_the_next_price(monkeypatch):
    monkeypatch.setattr(polling, "_FIRST_RETRY_S", 1.5)
    for wait in ("_AFTER_END_S", "_OVERDUE_POLL_S"):  # The bars' own feed is still backing off.
        monkeypatch.setattr(bars, wait, 600)
    socket = TickerSocket("drop")

    def since_the_break(got):
        return [tick for tick in prices(got) if tick.price >= 220]

    server = ExchangeServer(**{"24hr": Response({}, status=404)})
    got = watch(server, socket, since_the_break, (BTC,), "1s", 5 * SECOND)
    reconnected = now() - (time.monotonic() - socket.connected_at[1]) * SECOND
    before = got.facts[: got.facts.index(since_the_break(got)[0])]
    assert max(fact.time for fact in before if fact.interval_s) > reconnected - SECOND
    assert got.steps() == {SECOND}


def test_bars_that_hang_hold_back_no_price(monkeypatch):
    monkeypatch.setattr(polling, "_FIRST_RETRY_S", 1.5)
    monkeypatch.setattr("hotstove.sources.feeds.prices._GAP_FILL_S", 0.1)
    socket, gave_up = TickerSocket("drop"), []

    def hang(_):
        if socket.connected_at and not server.closing.wait(30):
            gave_up.append(True)

    def has_resumed(got):
        return any(tick.price >= 220 for tick in prices(got))

    server = ExchangeServer(klines=hang, **{"24hr": Response({}, status=404)})
    watch(server, socket, has_resumed, (BTC,), "1s", 5 * SECOND, feed_timeout_s=60)
    assert gave_up == []


def test_markets_are_watched_one_by_one_where_ccxt_cannot_watch_several(monkeypatch):
    made = Exchange.websocket_client

    async def without_plural(*arguments):
        client = await made(*arguments)
        client.has["watchTickers"] = False
        return client

    monkeypatch.setattr(Exchange, "websocket_client", without_plural)
    symbols, socket = (BTC, "ETH/USDT"), TickerSocket("close")

    def has_recovered(got):
        return len(socket.connected_at) == 4 and all(streamed(got, s) for s in symbols)

    assert len(said(watch(ExchangeServer(), socket, has_recovered, symbols))) == 1


@pytest.mark.parametrize(
    ("status", "warning"), [(429, "trying again in 300 s"), (451, "so prices are polled")]
)
def test_a_refused_handshake_is_obeyed(status, warning):
    socket = TickerSocket(status)
    got = watch(ExchangeServer(), socket, lambda got: said(got) and prices(got))
    assert warning in said(got)[0]
    assert (prices(got)[0].price, len(socket.connected_at)) == (100, 1)


def test_an_exchange_with_no_websocket_is_polled():
    server, socket = ExchangeServer(), TickerSocket()
    listed = {"symbol": "BTCUSDT", "baseAsset": "BTC", "quoteAsset": "USDT", "filters": []}
    server.name, server.replies = "coinsph", {"exchangeInfo": Response({"symbols": [listed]})}
    server.replies["klines"] = Response([[now_ms() - 120_000, "1", "1", "1", "1", "1"]])
    got = watch(server, socket, lambda got: said(got) and prices(got))
    assert said(got) == [
        "spot websocket: ccxt cannot watch these prices on coinsph, so they are polled"
    ]
    assert (prices(got)[0].price, socket.connected_at) == (100, [])


def test_a_frozen_quote_gives_its_mid_and_does_not_pass_for_fresh():
    frozen = {"symbol": "BTCUSDT", "bidPrice": 99, "askPrice": 101, "closeTime": now_ms() - 120_000}
    got = watch(ExchangeServer(**{"24hr": Response(frozen)}), TickerSocket(451), prices)
    assert (prices(got)[0].price, prices(got)[0].time) == (100, frozen["closeTime"] * 1000)
