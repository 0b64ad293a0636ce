import json
from decimal import Decimal

from support.cli import Cli

BARS = "time,close\n2024-03-14 10:00,100\n2024-03-14 11:00,101\n2024-03-14 12:00,102\n"
FILLS = "time (UTC),symbol,side,quantity,price,fee\n"


def write(cli, name, content):
    (cli.folder / name).write_text(content)
    return name


def counts(done):
    return done["appended"], done["duplicates"], done["rejected"]


def test_a_dry_run_and_a_bad_line_leave_nothing_behind(tmp_path):
    cli = Cli(tmp_path)
    good = write(cli, "BTCUSDT.csv", BARS)
    said = cli.run("ingest", good, "--dry-run", "--tz", "Europe/Berlin").stdout
    assert "3 1h bars of BTC/USDT, 2024-03-14T09:00:00Z to 2024-03-14T11:00:00Z" in said
    assert "zone Europe/Berlin" in said
    bad = write(cli, "ETHUSDT.csv", BARS + "2024-03-14 13:00,\x1b[31mred\n")
    refusal = cli.run("ingest", good, bad, exits=2).stderr
    assert "ETHUSDT.csv, line 5" in refusal
    assert "\x1b" not in refusal
    assert "line 1" in cli.run("ingest", "-", stdin="no facts", exits=2).stderr
    assert "--tz" in cli.run("ingest", good, "--tz", "Mars/Olympus", exits=2).stderr
    assert not cli.data.exists()


def test_warnings_name_a_sale_with_no_purchase_and_a_history_behind_the_clock(tmp_path):
    cli = Cli(tmp_path)
    held = {"kind": "position", "agent": "me", "symbol": "BTC/USDT", "quantity": 1}
    verdict = {"kind": "verdict", "signal": "unknown", "action": "buy", "confidence": 80}
    at = {"time": "2024-03-15T00:00Z"}
    assert counts(cli.ingest([{**held, **at, "average_price": 90}, {**verdict, **at}])) == (1, 0, 1)
    sales = [f"2024-03-14 12:00,{symbol},sell,1,100,0\n" for symbol in ("BTCUSDT", "ETHUSDT")]
    done = cli.run("ingest", write(cli, "fills.csv", FILLS + "".join(sales)), "--dry-run")
    assert "2 of its facts are older than the desk's clock (2024-03-15T00:00:00Z)" in done.stderr
    assert "the sale of 1 ETH/USDT at 2024-03-14T12:00:00Z has no earlier purchase" in done.stderr
    assert "BTC/USDT" not in done.stderr


def test_a_second_import_adds_only_what_the_desk_lacks_on_kafka(tmp_path, kafka, topic_prefix):
    cli = Cli(tmp_path, kafka=kafka, kafka_prefix=topic_prefix, kafka_partitions=1)
    late = {"kind": "tick", "symbol": "X", "price": 1}
    ticks = "\n".join(json.dumps({**late, "time": f"2024-03-14T{h}:00Z"}) for h in (12, 10, 10))
    files = write(cli, "BTCUSDT.csv", BARS), write(cli, "ticks.jsonl", ticks)
    funding = {"kind": "funding", "time": "2024-03-14T14:00Z", "agent": "me", "symbol": "X"}
    files += (write(cli, "funding.jsonl", json.dumps({**funding, "amount": 1})),)
    assert counts(cli.json("ingest", *files)) == (6, 0, 1)
    # The funding was rejected for lack of a trade. It is no duplicate, and counts once it has one.
    trade = write(cli, "fills.csv", FILLS + "2024-03-14 13:30,X,buy,1,1,0")
    again = cli.run("ingest", *files, trade, "--json")
    assert counts(json.loads(again.stdout)) == (2, 6, 0)
    assert "older than" not in again.stderr


def test_a_real_freqtrade_result_gives_its_own_figures(tmp_path, shared_data):
    cli = Cli(tmp_path)
    assert counts(cli.json("ingest", shared_data / "backtest" / "result.json")) == (394, 0, 0)
    (agent,) = cli.json("state")["agents"].values()
    assert (agent["outcomes"], agent["wins"], agent["positions"]) == (197, 118, {})
    assert round(Decimal(agent["realized_pnl"]["USDT"]), 6) == Decimal("244.832322")


def test_a_bad_bar_is_warned_of_and_leaves_the_account_alone(tmp_path, kafka, topic_prefix):
    cli = Cli(tmp_path, kafka=kafka, kafka_prefix=topic_prefix, kafka_partitions=1)
    closes = [100] * 15 + [1000, 100, 99]
    bars = "".join(f"2024-03-14 {hour:02}:00,{close}\n" for hour, close in enumerate(closes))
    files = (
        write(cli, "BTCUSDT.csv", f"time,close\n{bars}"),
        write(cli, "ann.csv", f"{FILLS}2024-03-14 02:30,BTC/USDT:USDT,buy,100,100,0\n"),
    )
    assert "far from 100" in cli.run("ingest", *files).stderr
    [row] = cli.json("query", "SELECT equity, day_pnl, drawdown_pct FROM accounts")
    assert row == {"equity": "9900", "day_pnl": "-100", "drawdown_pct": 1}
    [agent] = cli.json("state")["agents"].values()
    assert row.items() <= agent["account"].items()
