import asyncio
from itertools import pairwise

import pytest

from hotstove.schemas.clock import now
from hotstove.schemas.times import MINUTE, SECOND
from hotstove.sources.feeds.bars import LiveBars
from hotstove.sources.feeds.exchange import Exchange
from hotstove.sources.feeds.polling import retry_after_s, run_feeds
from support.exchange_server import ExchangeServer
from support.feeds import Collected, loopback_settings
from support.loopback import Response


def follow(server, interval, since, until=None) -> Collected:
    """One round, or as many as it takes for `until(collected)` to hold."""
    got = Collected()

    async def run():
        async with Exchange(loopback_settings(server)) as exchange:
            feeds = {"ticks": LiveBars(exchange, interval, since).poll}
            running = asyncio.create_task(
                run_feeds(feeds, got.write, got.warnings.append, once=until is None)
            )
            while not running.done() and not (until and until(got)):
                await asyncio.sleep(0.02)
            running.result() if running.done() else running.cancel()

    asyncio.run(run())
    return got


def steps(got, symbol):
    return {b.time - a.time for a, b in pairwise(f for f in got.facts if f.symbol == symbol)}


def test_a_long_gap_is_filled_in_time_order_and_without_the_unfinished_bar():
    start = now() // MINUTE * MINUTE - 2500 * MINUTE
    with ExchangeServer(lambda _, start_ms: start_ms / 1000) as server:
        got = follow(server, "1m", {"BTC/USDT": start, "ETH/USDT": start + 700 * MINUTE})
    times = [bar.time for bar in got.facts]
    assert times == sorted(times)
    assert times[0] == start + MINUTE
    assert start + 2500 * MINUTE <= times[-1] <= now()
    assert steps(got, "BTC/USDT") == steps(got, "ETH/USDT") == {MINUTE}
    first = got.facts[0]
    assert (first.price, first.open, first.volume) == (start / SECOND, start / SECOND - 0.5, 7)


def test_an_outage_leaves_no_gap_and_no_repeat():
    asked = []

    def flaky(request):
        asked.append(request)
        return {2: Response({}, status=503), 3: Response(b"garbage")}.get(len(asked))

    with ExchangeServer(klines=flaky) as server:
        since = {"BTC/USDT": now() - 5 * SECOND}
        got = follow(server, "1s", since, lambda got: len(asked) > 4)
    assert "trying again in 1 s" in got.warnings[0]
    assert got.facts[-1].time > int(asked[1].query["startTime"]) * 1000 + SECOND
    assert steps(got, "BTC/USDT") == {SECOND}


@pytest.mark.parametrize(
    ("reply", "warning"),
    [([[2**42, "1", "2", "1", None, "5"]], "malformed ETH/USDT bar"), ([], "no ETH/USDT bar")],
)
def test_a_broken_symbol_holds_no_other_back(reply, warning):
    def klines(request):
        return Response(reply) if request.query["symbol"] == "ETHUSDT" else None

    with ExchangeServer(klines=klines) as server:
        got = follow(server, "1m", dict.fromkeys(["ETH/USDT", "BTC/USDT"], now() - 9 * MINUTE))
    assert {bar.symbol for bar in got.facts} == {"BTC/USDT"}
    assert warning in got.warnings[0]


def test_the_back_off_doubles_up_to_two_minutes():
    assert [retry_after_s(n) for n in (1, 2, 3, 8, 10**6)] == [1, 2, 4, 120, 120]
