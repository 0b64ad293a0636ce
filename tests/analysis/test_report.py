import re
from decimal import Decimal

import pytest

from hotstove.analysis.charts import density_chart, step_chart
from hotstove.analysis.report import page, report_of
from hotstove.analysis.runs import WITHOUT_VETO, refold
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
