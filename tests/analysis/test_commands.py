import json
import os
from decimal import Decimal

import pytest

from support.cli import Cli
from support.simulated import dip_buyer


@pytest.fixture(params=["embedded", "kafka"])
def cli(request, tmp_path, topic_prefix):
    if request.param == "embedded":
        return Cli(tmp_path)
    return Cli(tmp_path, kafka=request.getfixturevalue("kafka"), kafka_prefix=topic_prefix)


def test_a_desk_is_analysed_and_its_log_left_as_it_was(cli):
    facts = dip_buyer(bars=400).burned().trade("vetoed", -7).objects()
    cli.ingest(facts)

    assert "refused: 3 of 3 similar trades lost" in cli.run("explain", "vetoed").stdout
    table = cli.run("whatif", "--set", "veto.losses=1,4")
    assert "veto.losses=1" in table.stdout and "veto.losses=4" in table.stdout
    assert "best of several values" in table.stderr
    tested = cli.json("falsify", "--shuffles", "2")
    assert 0 < tested["p_value"] <= 1 and tested["time_order"]["shuffles"] == 2
    report = cli.json("report", "--output", "out.html")
    assert report["falsify"] == tested
    assert "vetoed" in [trade["signal"] for trade in report["vetoed_trades"]]
    assert "Median shuffle" in (cli.folder / "out.html").read_text(encoding="utf-8")

    assert len(cli.lines("export")) == len(facts)


def test_results_read_as_text_and_a_damaged_kept_one_is_passed_over(tmp_path):
    cli = Cli(tmp_path)
    cli.ingest(dip_buyer(bars=400).objects())
    assert "would change" in cli.run("whatif", "--set", "veto.enabled=false").stdout
    tested = cli.run("falsify", "--shuffles", "1", "--shuffle", "levels")
    assert "absurd profits" in tested.stderr and "Plain criterion" in tested.stdout
    assert "veto help" in tested.stdout.splitlines()[-1]
    (kept,) = (cli.data / "falsify").iterdir()
    kept.write_text("{")
    assert "cannot be read" in cli.run("report").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["falsify"], "is empty"),
        (["whatif"], "say what to change"),
        (["whatif", "--set", "veto.losses=2", "--cash", "0"], "--cash takes an amount above 0"),
        (["report", "--output", "nowhere/report.html"], "no folder"),
        (["explain", "nothing"], "no decision or claim"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, arguments, cause):
    assert cause in Cli(tmp_path).run(*arguments, exits=2).stderr


def test_an_analysis_lowers_its_own_priority(tmp_path):
    os.mkfifo(tmp_path / "bars.csv")
    # Opening the pipe waits until the command has started to read it.
    with Cli(tmp_path).started("report", "bars.csv") as report, open(tmp_path / "bars.csv", "w"):
        assert os.getpriority(os.PRIO_PROCESS, report.pid) >= 10


def test_a_real_freqtrade_backtest_is_audited_from_its_files(tmp_path, shared_data):
    report = Cli(tmp_path).json("report", shared_data / "backtest")
    traded = report["without_veto"]["currencies"]["USDT"]
    assert (traded["trades"], traded["wins"]) == (197, 118)
    assert round(Decimal(traded["net_pnl"]), 6) == Decimal("244.832322")
    vetoed = report["vetoed_trades"]
    assert len(vetoed) == 197 - report["with_veto"]["currencies"]["USDT"]["trades"] > 0
    assert Decimal(report["veto_gain"]["USDT"]) == -sum(Decimal(trade["pnl"]) for trade in vetoed)
    assert not (tmp_path / ".hotstove").exists()
    # With no bars a whole fold is quick, and only the limits on open losses see less.
    limits = report["brake"]["variants"][0]
    keys = [
        word for key, value in limits["set"].items() for word in ("--set", f"{key}={value}".lower())
    ]
    tried = Cli(tmp_path).json("whatif", shared_data / "backtest/result.json", *keys)
    assert "The limits of init refused" in (tmp_path / "hotstove-report.html").read_text("utf-8")
    assert limits["set"]["limits.max_order"] == "625" and limits["refused_by_limit"]
    assert tried["variants"][0]["result"] == limits["result"]

    stated = json.loads((shared_data / "backtest/result.json").read_text())["strategy"]
    rows = {(row["by"], row["value"]): row for row in report["breakdowns"]}
    for pair in next(iter(stated.values()))["results_per_pair"][:-1]:
        row = rows.get(("symbol", pair["key"]), {"trades": 0, "pnl": 0})
        assert row["trades"] == pair["trades"]
        assert float(row["pnl"]) == pytest.approx(pair["profit_total_abs"])
    assert report["costs"][0]["fee_rate"] == pytest.approx(0.001)
    assert [group["trades"] for group in report["excursions"]] == [28, 118]
    html = (tmp_path / "hotstove-report.html").read_text(encoding="utf-8")
    assert "“stop_loss”, by exit reason: its 14 trades lost 167.83 USDT" in html
