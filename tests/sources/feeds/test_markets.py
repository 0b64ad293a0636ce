import pytest

from hotstove.schemas.errors import BadInput
from support.exchange_server import (
    HOUR_MS,
    BybitServer,
    ExchangeServer,
    KrakenServer,
    OkxServer,
    now_ms,
    trade,
)
from support.feeds import collect
from support.loopback import Response


def index(value, age_days=0):
    timestamp = now_ms() // 1000 - 60 - age_days * 86_400
    return {"value": value, "value_classification": "Fear", "timestamp": str(timestamp)}


def test_collectors_write_the_values_that_the_gates_read():
    with ExchangeServer(fng=Response({"data": [index("30"), index("90", 1)]})) as server:
        got = collect(server, "reference", "funding", "orderbook", "whales", "fear_greed")
    assert got.warnings == []
    assert {(fact.source, fact.key): fact.values for fact in got.facts} == {
        ("intel_feed", "reference:BTC/USDT"): {"price": 100, "change_24h_pct": 5},
        ("intel_feed", "funding:BTC/USDT"): {"rate": 0.0002},
        ("intel_feed", "fear_greed"): {"index": 30},
        ("intel_feed", "score"): pytest.approx(
            {"score": -0.025, "mood": -0.4, "funding": 0.2, "prices": 0.5}
        ),
        ("orderbook_feed", "BTC/USDT"): pytest.approx(
            {"mid": 100, "spread_pct": 0.2, "imbalance": 0.5}
        ),
        ("whale_feed", "BTC/USDT"): pytest.approx({"trades": 5, "lean": 0.6}),
    }


@pytest.mark.parametrize(("latest", "risk_off"), [(95.0, 1), (95.1, 0)])
def test_a_fall_against_gold_is_risk_off(latest, risk_off):
    def close(market, start_ms):
        return latest if market == "BTCUSDT" and start_ms > now_ms() - 24 * HOUR_MS else 100.0

    with ExchangeServer(close) as server:
        assert collect(server, "macro").values("regime")["risk_off"] == risk_off


def test_the_change_is_over_24_hours_where_the_ticker_counts_from_midnight():
    day_ago = now_ms() - 24 * HOUR_MS

    def close(_, start_ms):
        return 100.0 if abs(start_ms + 300_000 - day_ago) < 200_000 else 90.0

    with KrakenServer(close) as server:
        got = collect(server, "reference")
    assert got.values("reference:BTC/USDT") == {"price": 105, "change_24h_pct": 5}
    with KrakenServer(OHLC=Response({}, status=500)) as server:
        assert collect(server, "reference").values("reference:BTC/USDT") == {"price": 105}


def okx_funding(hours):
    due = now_ms()
    times = {"fundingTime": str(due), "nextFundingTime": str(due + hours * HOUR_MS)}
    row = {"instId": "BTC-USDT-SWAP", "fundingRate": "0.0002", **times}
    return OkxServer(**{"funding-rate": Response({"code": "0", "data": [row]})})


def binance_funding(hours):
    listed = [{"symbol": "BTCUSDT", "fundingIntervalHours": hours}]
    return ExchangeServer(fundingInfo=Response(listed))


def bybit_funding(hours):
    rows = [{"symbol": "BTCUSDT", "fundingRate": "0.0002", "fundingIntervalHour": str(hours)}]
    return BybitServer(tickers=Response({"retCode": 0, "result": {"list": rows if hours else []}}))


def test_an_empty_reply_fails_one_round_of_one_feed():
    with bybit_funding(None) as server:
        assert "the reply has no funding rate" in collect(server, "funding").warnings[0]


@pytest.mark.parametrize(
    ("exchange", "hours"),
    [(binance_funding, 4), (okx_funding, 1), (okx_funding, 6), (bybit_funding, 1)],
)
def test_funding_is_stated_per_eight_hours(exchange, hours):
    with exchange(hours) as server:
        fact = collect(server, "funding").facts[0]
    assert fact.values == {"rate": pytest.approx(0.0016 / hours)}
    assert f"per 8 hours, paid every {hours} h" in fact.text


def test_funding_with_no_known_interval_is_not_written():
    with ExchangeServer(fundingRate=Response([])) as server:
        got = collect(server, "funding")
    assert got.facts == []
    assert "the funding's interval" in got.warnings[0]


def test_macro_needs_current_gold_prices():
    def close(market, start_ms):
        return None if market == "PAXGUSDT" and start_ms > now_ms() - 5 * HOUR_MS else 100.0

    with ExchangeServer(close) as server:
        got = collect(server, "macro")
    assert got.facts == []
    assert "lack a current week" in got.warnings[0]


def test_whales_add_up_over_rounds_and_count_each_trade_once():
    first = [trade(n, "sell", 1000) for n in range(3)]
    ignored = [
        trade(7, "buy", 999),
        trade(8, "buy", 5000, 2 * HOUR_MS),
        {**trade(9, "buy", 5000), "p": None},
    ]
    rounds = iter([first, [*first, *ignored, trade(3, "sell", 1000), trade(4, "buy", 1000)]])
    with ExchangeServer(aggTrades=lambda _: Response(next(rounds))) as server:
        got = collect(server, "whales", rounds=2)
    assert [fact.values for fact in got.facts] == [
        {"trades": 3},
        pytest.approx({"trades": 5, "lean": -0.6}),
    ]


@pytest.mark.parametrize(
    "reply",
    [
        Response({"msg": "down"}, status=500),
        Response({"msg": "slow down"}, status=429),
        Response(b""),
        Response(b"<html>maintenance</html>"),
        Response([]),
        Response({"data": [{"value": "high"}], "bids": [["x", "y"]], "asks": 3}),
    ],
    ids=["500", "429", "empty", "html", "no rows", "malformed"],
)
def test_a_broken_feed_writes_nothing(reply):
    names = ("reference", "funding", "orderbook", "whales", "macro", "fear_greed", "news")
    paths = ("24hr", "premiumIndex", "depth", "aggTrades", "klines", "fng", "rss")
    with ExchangeServer(**dict.fromkeys(paths, reply)) as server:
        got = collect(server, *names)
    assert got.facts == []
    assert sorted(warning.split()[0].rstrip(":") for warning in got.warnings) == sorted(names)


def test_implausible_data_is_not_written():
    replies = {
        "24hr": Response({"symbol": "BTCUSDT", "lastPrice": "9", "closeTime": now_ms() - HOUR_MS}),
        "depth": Response({"bids": [["101", "1"]], "asks": [["100", "1"]]}),
    }
    with ExchangeServer(**replies) as server:
        got = collect(server, "reference", "orderbook")
    assert got.facts == []
    assert sorted(got.warnings) == [
        "orderbook BTC/USDT: the order book is crossed, or has a level below zero",
        "reference BTC/USDT: the ticker is more than 5 minutes old",
    ]


@pytest.mark.parametrize("row", [index("101"), index("NaN"), index("40", 3), index("40", -1)])
def test_an_index_out_of_range_or_out_of_date_is_not_written(row):
    with ExchangeServer(fng=Response({"data": [row]})) as server:
        got = collect(server, "fear_greed")
    assert (got.facts, len(got.warnings)) == ([], 1)


def test_a_reply_that_trickles_in_is_cut_off():
    slow = Response(b" " * 100_000, drip_s=0.05)
    with ExchangeServer(fng=slow, exchangeInfo=slow) as server:
        got = collect(server, "fear_greed", "reference", feed_timeout_s=0.3)
    assert "no answer within 0.3 s" in min(got.warnings)
    assert "RequestTimeout" in max(got.warnings)


def test_a_symbol_with_no_perpetual_stops_no_other():
    with ExchangeServer() as server:
        got = collect(server, "funding", symbols=("ETH/USDT", "BTC/USDT"))
    assert got.values("funding:BTC/USDT") == {"rate": 0.0002}
    assert "binance has no market ETH/USDT:USDT" in got.warnings[0]


def test_an_empty_list_of_markets_is_asked_for_again():
    empty = [Response({"symbols": []})]
    with ExchangeServer(exchangeInfo=lambda _: empty and empty.pop()) as server:
        got = collect(server, "orderbook", rounds=2)
    assert (len(got.facts), got.warnings) == (
        1,
        ["orderbook BTC/USDT: binance listed no spot markets"],
    )


def test_an_unknown_exchange_is_refused():
    with ExchangeServer() as server, pytest.raises(BadInput, match="did you mean kraken"):
        collect(server, "reference", feed_exchange="krakken")
