"""The ledger books the fills of NautilusTrader's engine, and must come to the same P&L."""

import json
import os
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest

from support.desk import SECOND, START, Desk

SEEDS = 10
# Each account's symbol, its stated terms, and the unit to which NautilusTrader rounds its money.
ACCOUNTS = {
    "linear": ("BTC/USDT:USDT", {"lot": "0.001"}, "1e-8"),
    "inverse": ("BTC/USD:BTC", {"lot": 1, "multiplier": 100}, "1e-8"),
    "option": ("AAPL211217C00150000", {"lot": 1}, "0.01"),
    "hedge": ("BTC/USDT:USDT", {"lot": "0.001"}, "1e-8"),
}


def engine_runs(account):
    command = [os.environ["HOTSTOVE_TEST_NAUTILUS"], Path(__file__).with_name("engine.py")]
    return json.loads(subprocess.check_output([*command, account, str(SEEDS)]))


@pytest.mark.parametrize("account", ACCOUNTS)
def test_every_round_trip_has_the_engines_pnl(account):
    symbol, terms, unit = ACCOUNTS[account]
    fills = trips = 0
    widest = Decimal(0)
    for run in engine_runs(account):
        desk = Desk(veto__enabled=False, knowledge__enabled=False)
        desk.given("instrument", symbol=symbol, **terms)
        for fill in run["fills"]:
            desk.now = START + fill.pop("step") * SECOND
            desk.fill(symbol=symbol, **fill)
        assert (desk.all("rejected"), desk.agent()["positions"]) == ([], {})

        # Whenever a round trip ends, all that either side has closed since the last is compared.
        closed = run["closed"]
        ended = {}
        for outcome in desk.all("outcome"):
            ended.setdefault((outcome.closed_at - START) // SECOND, []).append(outcome)
        for step, outcomes in ended.items():
            theirs = [Decimal(each["pnl"]) for each in closed if each["step"] <= step]
            closed = closed[len(theirs) :]
            gap = abs(sum(outcome.pnl for outcome in outcomes) - sum(theirs))
            assert gap <= Decimal(unit) * sum(len(outcome.fills) for outcome in outcomes)
            assert {outcome.currency for outcome in outcomes} == {run["currency"]}
            assert account == "inverse" or len(theirs) == len(outcomes)
            widest, trips = max(widest, gap), trips + len(outcomes)
        assert closed == []
        fills += len(run["fills"])
    assert trips > 20 * SEEDS
    print(
        f"{account}: {fills} fills, {trips} round trips, widest gap {widest:.1e} {run['currency']}"
    )
