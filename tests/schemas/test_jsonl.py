"""Facts as JSON, symbols, and the policy."""

import json
from decimal import Decimal

import pytest

from hotstove.schemas.errors import BadInput
from hotstove.schemas.jsonl import parse_json, to_fact, to_line
from hotstove.schemas.policy import Policy
from hotstove.schemas.symbols import normal_symbol
from support.samples import every_fact

FILL = {
    "kind": "fill",
    "time": "2024-05-01T14:00:00+02:00",
    "agent": "ann",
    "symbol": "BTCUSDT",
    "side": "buy",
    "quantity": 1,
    "price": 2,
}


@pytest.mark.parametrize(
    "fact", [f for f in every_fact() if f.kind != "policy"], ids=lambda f: f.kind
)
def test_a_fact_survives_the_round_trip(fact):
    assert to_fact(parse_json(to_line(fact))) == fact


def test_numbers_stay_exact_and_times_become_utc():
    fact = to_fact(
        parse_json(json.dumps(FILL).replace('"price": 2', '"price": 0.123456789012345678'))
    )
    assert fact.price == Decimal("0.123456789012345678")
    assert json.loads(to_line(fact))["time"] == "2024-05-01T12:00:00Z"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "trade"}, "kind 'trade' is unknown"),
        ({"quantty": 1}, "did you mean quantity"),
        ({"quantity": None}, "quantity"),
        ({"quantity": 0}, "greater than 0"),
        ({"quantity": True}, "true or false"),
        ({"quantity": "1e-19"}, "at least 1e-18"),
        ({"price": "1e999999"}, "smaller than 1e18"),
        ({"price": "NaN"}, "finite"),
        ({"time": 1714564800}, "ISO 8601"),
        ({"time": "0001-01-01"}, "between the years"),
        ({"agent": "a" * 129}, "128"),
        ({"agent": "a\nb"}, "control characters"),
        ({"tx": "\ud800"}, "tx"),
    ],
)
def test_a_bad_fact_is_refused_with_its_cause(change, message):
    with pytest.raises(BadInput, match=message):
        to_fact({**FILL, **change})


@pytest.mark.parametrize("regime", [[], [0, 0], [1] * 1025, ["inf"]])
def test_a_regime_has_up_to_1024_finite_numbers_and_not_all_zero(regime):
    signal = {key: FILL[key] for key in ("time", "agent", "symbol", "side")}
    with pytest.raises(BadInput, match="regime"):
        to_fact({**signal, "kind": "signal", "regime": regime})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "column 2"),
        ('{"a": NaN}', "finite"),
        ('{"a": 1, "a": 2}', "twice"),
        ("[" * 33 + "]" * 33, "32 levels"),
        ("[" * 100_000, "32 levels"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_json_is_refused_with_its_cause(text, message):
    with pytest.raises(BadInput, match=message):
        parse_json(text)


@pytest.mark.parametrize(
    ("given", "normal"),
    [
        ("BTCUSDT", "BTC/USDT"),
        ("btc-usd", "BTC/USD"),
        ("XXBTZEUR", "BTC/EUR"),
        ("XETHXXBT", "ETH/BTC"),
        ("XBTUSD", "BTC/USD"),
        ("DOTUSD", "DOT/USD"),
        ("BNBUSD", "BNB/USD"),
        ("BTCBUSD", "BTC/BUSD"),
        ("BTC/USDT:USDT", "BTC/USDT:USDT"),
        *((name, name) for name in ("AAPL", "BRK-B", "WETH", "STETH", "PYUSD", "Pepe")),
    ],
)
def test_symbols(given, normal):
    assert (normal_symbol(given), normal_symbol(normal)) == (normal, normal)


def test_every_policy_key_can_be_set_to_what_it_shows():
    assert Policy().changed(Policy().flat()) == Policy()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"veto.loses": 4}, "did you mean veto.losses"),
        ({"veto": 4}, "not a policy key"),
        ({"veto.losses": 0}, "veto.losses"),
        ({"veto.losses": True}, "no switch"),
        ({"veto.rule": "maybe"}, "'count', 'evidence' or 'audited'"),
        ({"instincts.Bad Name.start": 0.5}, "instincts"),
    ],
)
def test_a_bad_policy_value_is_refused_with_its_cause(change, message):
    with pytest.raises(BadInput, match=message):
        to_fact({"kind": "policy", "time": FILL["time"], "set": change})


def test_an_amount_that_rounds_up_to_the_limit_is_refused():
    largest = "999999999999999999.999999999999999999"
    policy = Policy().changed({"wallet.min_balance": largest})
    assert policy.flat()["wallet.min_balance"] == largest
    with pytest.raises(BadInput, match="smaller than 1e18"):
        policy.changed({"wallet.min_balance": largest + "5"})
