"""The mixin under real freqtrade, on simulated candles. `make test-freqtrade` runs this file."""

import json
import os
import re
import sqlite3
import subprocess
import time
import zipfile
from collections import Counter
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from hotstove_client import Client
from support.cli import eventually
from support.server import serving

HERE = Path(__file__).parent
PRICING = {"price_side": "other", "use_order_book": True, "order_book_top": 1}
REASONS = {"roi": "take_profit"}
CONFIG = {
    "dry_run": True,
    "dry_run_wallet": 10_000,
    "stake_currency": "USDT",
    "stake_amount": 100,
    "max_open_trades": 3,
    "fee": 0.001,
    "dataformat_ohlcv": "json",
    "entry_pricing": PRICING,
    "exit_pricing": PRICING,
    "order_types": {
        "entry": "market",
        "exit": "market",
        "stoploss": "market",
        "stoploss_on_exchange": False,
    },
    "exchange": {
        "name": "binance",
        "enable_ws": False,
        "pair_whitelist": ["BTC/USDT", "ETH/USDT", "SOL/USDT"],
    },
    "pairlists": [{"method": "StaticPairList"}],
    "initial_state": "running",
    "internals": {"process_throttle_secs": 1},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("hotstove")) as server:
        yield server


@contextmanager
def freqtrade(folder, server, command, strategy, config=CONFIG, **env):
    (folder / "config.json").write_text(json.dumps(config))
    line = [os.environ["HOTSTOVE_TEST_FREQTRADE"], HERE / "offline.py", command]
    line += ["--config", "config.json", "--strategy-path", HERE, "--strategy", strategy]
    env = {"HOTSTOVE_URL": server.url, "HOTSTOVE_TOKEN": server.token, **env}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(line, cwd=folder, env=env, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def backtest(folder, server, strategy):
    """freqtrade's own list of trades, and the desk that the run made."""
    with freqtrade(folder, server, "backtesting", strategy) as process:
        exit_code = process.wait()
    log = (folder / "log").read_text()
    assert exit_code == 0, log
    assert "ERROR" not in log, log
    result = max(folder.glob("user_data/backtest_results/*.zip"))
    with zipfile.ZipFile(result) as archive:
        trades = json.loads(archive.read(f"{result.stem}.json"))["strategy"][strategy]["trades"]
    desk = re.search(r"on desk\s+(\S+)", log)
    return trades, desk and desk[1]


def reader(server, desk, folder):
    return Client("test", url=server.url, token=server.token, desk=desk, outbox=folder / "outbox")


def events(server, desk, folder, kind):
    with reader(server, desk, folder) as client:
        return list(client.events(kinds=[kind], follow=False))


def assert_same_books(trades, outcomes):
    """Trade by trade: the same P&L, and an exit that is known only when its candle has ended."""
    real = {(o["symbol"], when(o["opened_at"])): o for o in outcomes if not o["shadow"]}
    assert len(real) == len(trades) > 10
    for trade in trades:
        outcome = real[trade["pair"], when(trade["open_date"])]
        assert float(outcome["pnl"]) == pytest.approx(trade["profit_abs"], abs=1e-6)
        assert when(outcome["closed_at"]) == when(trade["close_date"]) + timedelta(hours=1)
        assert outcome["exit_reason"] == REASONS.get(trade["exit_reason"], trade["exit_reason"])
        assert ("dip" in outcome["tags"], outcome["leverage"]) == (True, 1)
        assert float(outcome["risked"]) > 0


def when(text):
    return datetime.fromisoformat(text)


def test_watching_changes_no_trade_and_keeps_the_same_books(server, tmp_path):
    bare, _ = backtest(tmp_path, server, "Bare")
    watched, desk = backtest(tmp_path, server, "Watched")
    decisions = events(server, desk, tmp_path, "decision")

    assert watched == bare
    assert desk.startswith("backtest-")
    assert_same_books(watched, events(server, desk, tmp_path, "outcome"))
    assert all(decision["advisory"] for decision in decisions)
    assert "memory_veto" in {decision["reason"] for decision in decisions}
    assert events(server, desk, tmp_path, "rejected") == []


def test_every_entry_and_addition_was_allowed_first(server, tmp_path):
    trades, desk = backtest(tmp_path, server, "Guarded")
    decisions = events(server, desk, tmp_path, "decision")
    entries = [(t["pair"], o) for t in trades for o in t["orders"] if o["ft_is_entry"]]

    assert_same_books(trades, events(server, desk, tmp_path, "outcome"))
    assert len(entries) > len(trades)
    assert Counter(
        (d["symbol"], when(d["time"]).timestamp()) for d in decisions if d["allowed"]
    ) == Counter((pair, order["order_filled_timestamp"] / 1000) for pair, order in entries)
    assert {decision["reason"] for decision in decisions} == {"allowed", "memory_veto"}
    assert not any(decision["advisory"] for decision in decisions)
    assert "SOL/USDT" not in {decision["symbol"] for decision in decisions}
    assert all(when(n["closed_at"]) <= when(d["time"]) for d in decisions for n in d["neighbours"])


def test_a_backtest_with_a_wrong_token_does_not_start(server, tmp_path):
    with freqtrade(tmp_path, server, "backtesting", "Guarded", HOTSTOVE_TOKEN="wrong") as process:
        assert process.wait() == 2

    assert "token" in (tmp_path / "log").read_text()


def test_a_dry_run_corrects_the_ledger_and_trades(server, tmp_path):
    agent = "Eager-dry"
    tokens = {
        "HOTSTOVE_TOKEN": server.issue(agent=agent),
        "HOTSTOVE_FEED_TOKEN": server.issue(feed="candles"),
    }
    stale = {"kind": "position", "agent": agent, "symbol": "BTC/USDT", "quantity": 7}
    with reader(server, "default", tmp_path) as client:
        client.send([{**stale, "average_price": 50, "time": datetime.now(UTC)}])
        with freqtrade(tmp_path, server, "trade", "Eager", **tokens) as process:

            def outcomes():
                assert process.poll() is None, (tmp_path / "log").read_text()
                found = client.events(kinds=["outcome"], follow=False)
                return [outcome for outcome in found if not outcome["estimated"]]

            outcome = eventually(outcomes)[0]
        positions = client.state()["agents"][agent]["positions"]

    assert (outcome["symbol"], outcome["pnl"]) == ("BTC/USDT", "-0.2")
    assert outcome["signal"]
    assert outcome["regime"]
    assert positions["ETH/USDT"]["quantity"] == "1"


def test_a_cut_resizes_an_entry_and_an_addition_each_asked_once(server, tmp_path):
    limits = {"limits.max_order": 60, "limits.max_position": 90}
    with reader(server, "cut", tmp_path) as client:
        client.report({"kind": "policy", "set": limits})
        with freqtrade(tmp_path, server, "trade", "Adding", HOTSTOVE_DESK="cut") as process:

            def is_full():
                assert process.poll() is None, (tmp_path / "log").read_text()
                agent = client.state()["agents"].get("Adding-dry", {})
                return agent.get("positions", {}).get("BTC/USDT", {}).get("quantity") == "0.9"

            eventually(is_full)
            time.sleep(3)  # In these rounds it must not ask for an addition that it would drop.
    asked = [d for d in events(server, "cut", tmp_path, "decision") if d["symbol"] == "BTC/USDT"]

    assert [float(decision["size"]) for decision in asked] == [60, 30]
    assert events(server, "cut", tmp_path, "breach") == []
    assert events(server, "cut", tmp_path, "rejected") == []


def test_with_the_fee_in_the_coin_every_closed_trade_gives_its_outcome(server, tmp_path):
    """Each trade buys 1 coin and is given 0.999, of which a lot of 0.01 lets it sell 0.99."""
    bids = {"BTC": 99.5, "ETH": 97, "SOL": 103, "ADA": 100, "XRP": 101, "DOT": 96}
    bids = {f"{base}/USDT": bid for base, bid in bids.items()}
    exchange = CONFIG["exchange"] | {"pair_whitelist": list(bids)}
    config = CONFIG | {"exchange": exchange, "max_open_trades": len(bids)}
    market = {
        "HOTSTOVE_DESK": "dust",
        "SIMULATED_FEE_IN_COIN": "1",
        "SIMULATED_LOT": "0.01",
        "SIMULATED_BIDS": json.dumps(bids),
    }

    def closed_trades():
        with closing(sqlite3.connect(tmp_path / "tradesv3.dryrun.sqlite")) as database:
            columns = "pair, amount, close_profit_abs, exit_reason"
            query = f"SELECT {columns} FROM trades WHERE NOT is_open ORDER BY close_date"
            return database.execute(query).fetchall()

    with freqtrade(tmp_path, server, "trade", "Hasty", config, **market) as process:

        def has_traded():
            assert process.poll() is None, (tmp_path / "log").read_text()
            return len(events(server, "dust", tmp_path, "outcome")) == len(bids)

        eventually(has_traded)
        process.terminate()
        process.wait()
    trades, outcomes = closed_trades(), events(server, "dust", tmp_path, "outcome")

    assert {trade[3] for trade in trades} == {"at once", "stop_loss", "roi"}
    for (pair, amount, profit, reason), outcome in zip(trades, outcomes, strict=True):
        print(pair, reason, profit, outcome["pnl"])
        assert (amount, outcome["symbol"], outcome["tags"]) == (0.99, pair, ["always"])
        assert outcome["exit_reason"] == REASONS.get(reason, reason)
        assert float(outcome["risked"]) == pytest.approx(0.999 * 100 * 0.02)
        # The exchange took its fee on all that was bought, and freqtrade counts it on what it sold.
        uncounted_fee = (1 - amount) * 100 * 0.001
        assert float(outcome["pnl"]) == pytest.approx(profit - uncounted_fee, abs=1e-8)
    assert events(server, "dust", tmp_path, "rejected") == []
