import json
import os
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from hotstove.analysis.charts import density_chart, histogram, period_chart, step_chart
from hotstove.analysis.reconciliation import Comparison, Reconciliation
from hotstove.analysis.report import page, report_of
from hotstove.analysis.runs import WITHOUT_VETO, Run, refold
from hotstove.analysis.variants import with_variants
from hotstove.schemas.times import DAY
from support.cli import Cli
from support.planted import START, closed_trade, simulated
from support.simulated import WILD, History

MARKUP = '<img src="x" onerror="alert(1)">'


def reported(history, latest=None):
    actual = refold(history.facts)
    unvetoed = refold(history.facts, WITHOUT_VETO)
    report = report_of(actual, unvetoed, latest)
    return report, page(MARKUP, report, actual, unvetoed)


def test_the_page_shows_each_part_loads_nothing_and_keeps_markup_as_text(browser, tmp_path):
    history = History().burned(agent=MARKUP, text="[INSTINCT:profit_lock]")
    history.trade("saved", -7, agent=MARKUP).trade("missed", 2, agent=MARKUP)
    history.trade("weak", 1, WILD, goal=0.1)
    path = tmp_path / "report.html"
    path.write_text(reported(history)[1], encoding="utf-8")
    with browser.new_page(viewport={"width": 380, "height": 800}) as tab:
        requests = []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(path.as_uri())

        def rows(section):
            return [row.split() for row in tab.locator(f"#{section} tbody tr").all_inner_texts()]

        assert requests == [path.as_uri()]
        assert tab.locator("img, script").count() == 0
        assert MARKUP in tab.inner_text("h1") and MARKUP in tab.inner_text("#vetoed")
        assert [title[:2] for title in tab.locator("h2").all_inner_texts()] == [
            "1.",
            "2.",
            "3.",
            "4.",
            "5.",
        ]
        assert "6 trades lost 34.00 USDT" in tab.inner_text("#edge")
        assert MARKUP in tab.inner_text('#breakdowns [data-by="agent"] .worst')
        assert tab.locator("#equity .curve").count() == 2
        assert ["Net", "P&L", "(USDT)", "-30.00", "-35.00"] in rows("equity")
        assert rows("gates") == [["memory_veto", "2", "33.3%"], ["two_key", "1", "16.7%"]]
        assert rows("forgone")[0] == [
            "memory_veto",
            "2",
            "7.00",
            "(1)",
            "2.00",
            "(1)",
            "-5.00",
            "USDT",
        ]
        assert [row[-5] for row in rows("vetoed")] == ["saved", "missed"]
        assert rows("instincts")[0][-6:] == ["active", "0.45", "3", "0", "-30.00", "USDT"]
        assert tab.locator("#density g").count() == 6
        assert "No evidence" in tab.inner_text("#falsify")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 380
        # On a laptop, long names and reasons must not push a vetoed trade's P&L out of sight.
        tab.set_viewport_size({"width": 1100, "height": 800})
        assert tab.locator("#vetoed .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_the_command_beside_a_finding_adopts_it_whatever_its_tag_holds(browser, tmp_path):
    tag, history = f"it's $(touch x); `touch x` {MARKUP}", History()
    for number in range(120):
        pnl, tags = number % 7, [tag] if number % 3 else ["plain\u202e"]
        history.trade(f"t{number}", pnl - 8 if number % 3 else pnl, tags=tags)
    cli = Cli(tmp_path)
    (tmp_path / "trades.jsonl").write_text("\n".join(map(json.dumps, history.objects())))
    printed = cli.run("report", "trades.jsonl", "--desk", "my desk", "--data", cli.data).stdout
    assert re.findall(r"^(\d)\. ", printed, re.MULTILINE) == list("12345")
    with browser.new_page() as tab:
        tab.goto((tmp_path / "hotstove-report.html").as_uri())
        command, when = tab.inner_text("#findings pre"), tab.inner_text(".finding h3")
        assert tab.locator("img").count() == 0 and "\u202e" not in tab.content()
        assert str(tmp_path) not in tab.content()
        tab.set_viewport_size({"width": 360, "height": 800})
        assert tab.locator("#brake .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
    assert command.startswith("hotstove policy") and command.endswith("--desk 'my desk'")
    assert f"{command.removeprefix('hotstove')} --data {cli.data}" in printed

    env = cli.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    output = subprocess.check_output(f"{command} --json", shell=True, cwd=tmp_path, env=env)
    rule = {key: value for key, value in json.loads(output).items() if key.startswith("rules.")}
    assert sorted(rule.values()) == ["audited", when] and not (tmp_path / "x").exists()
    enforced = {key: "enforce" if key.endswith("mode") else when for key in rule}
    refused = refold(history.facts, enforced | WITHOUT_VETO).refused()
    [finding] = [each for each in reported(history)[0].findings if each.confirmed]
    assert len(refused) == finding.in_sample.trades + finding.out_of_sample.trades == 80


def test_the_first_four_answers_are_of_the_trades_made_whatever_a_limit_would_have_done():
    history = History().trade("before", 4).add("policy", set={"limits.max_order": 50})
    history.burned().trade("vetoed", -7).bars(1).ask("shadowed", goal=0.1).bars(30)
    actual, unvetoed = with_variants(history.facts, {}, [WITHOUT_VETO])
    assert actual.is_obeyed and any(trade.shadow for trade in actual.trades())
    [edge] = report_of(actual, unvetoed, None).edge
    assert (edge.trades, edge.net_pnl) == (5, -33)


def test_a_page_stays_small_however_many_trades_names_and_currencies_there_are():
    trades = [
        trade._replace(tags=[f"tag-{number}"], best_excursion_pct=1.0, worst_excursion_pct=-1.0)
        for number, trade in enumerate(simulated("plain", 0, 5000))
    ]
    run = Run(outcomes=trades + [closed_trade(0, held=0, currency=f"C{n}") for n in range(50)])
    html = page("many", report_of(run, run, None), run, run)
    assert len(html) < 500_000
    assert "(4,988 others)" in html and "The page shows 6 of 51" in html


def test_a_page_names_a_reconciled_file_without_its_folder():
    run = refold([])
    profit = Comparison(figure="profit", agrees=True, rows=1, stated=1, ours=1)
    comparisons = [profit, profit.model_copy(update={"agrees": False})]
    file = Reconciliation(file="/home/ann/fills.csv", line_word="line", comparisons=comparisons)
    report = report_of(run, run, None).model_copy(update={"reconciliation": [file]})
    html = page("fills", report, run, run)
    assert html.count("fills.csv: the books") == 2 and "/home/ann" not in html


def test_a_falsify_result_speaks_only_for_the_trades_that_it_tested():
    history = History().burned()
    latest = reported(history)[0].falsify.model_copy(update={"verdict": "As kept."})
    assert reported(history.add("heartbeat"), latest)[0].falsify == latest
    report, html = reported(history.trade("later", -1), latest)
    assert (report.falsify.chance.trades, report.outdated_falsify) == (4, latest)
    assert "tested other trades" in html


@pytest.mark.parametrize("history", [History().add("heartbeat"), History().ask("only")])
def test_a_desk_with_no_trades_says_so(history):
    assert "No trade has closed yet" in reported(history)[1]


def test_a_long_curve_is_thinned_without_losing_its_worst_moment():
    curve = {time: Decimal(time % 7) for time in range(50_000)} | {31_337: Decimal(-100)}
    chart = step_chart({"equity": curve}, (0, 50_000))
    heights = [float(height) for height in re.findall(r"V([\d.]+)", chart.lines["equity"])]
    assert len(heights) < 2500
    assert max(heights) == next(mark.at for mark in chart.down if mark.label == "-100")


def test_density_is_the_vetoed_share_of_each_stretch_that_had_signals():
    chart = density_chart([(0, True), (1, False), (1, False), (2, False), (1000, True)], (0, 1000))
    assert [bar.height for bar in chart.bars] == [25, 100]


def test_weeks_start_on_monday_and_a_histogram_leaves_out_no_trade():
    amounts = [(START - 1, Decimal(5)), (START, Decimal(-2)), (START + 6 * DAY, Decimal(-1))]
    period, chart = period_chart(amounts, (START - 1, START + 100 * DAY))
    assert period == "week"
    assert [column.label for column in chart.columns[:2]] == [
        "From 2023-12-25: +5.00",
        "From 2024-01-01: -3.00",
    ]
    columns = histogram([-1.0, 1.0] * 400 + [9000.0]).columns
    assert sum(int(column.label.split()[-2]) for column in columns) == 801
