"""The dashboard in Chromium, against a real server."""

import re
import shlex
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect

from hotstove.app.server.tokens import Tokens
from hotstove.app.settings import Settings, load_settings, split_flags
from hotstove.schemas.jsonl import to_object
from hotstove.sources.arena import arena
from support.cli import DEADLINE_S

START = datetime(2024, 5, 1, tzinfo=UTC)
MARKUP = '<img src="x" onerror="document.title=1"><b id="planted">bold</b>'
REGIME = [1, 0.5]
VETO = "refused: 3 of 3 similar trades lost"
LONG_NAME = "W" * 128
OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll(".table")]
    .filter(box => box.scrollWidth > box.clientWidth).map(box => box.closest("section")?.id)"""

# The panels are read in a process of low priority, which the other tests can starve for a while.
expect.set_options(timeout=DEADLINE_S * 1000)


def fact(minute, kind, **fields):
    return {"kind": kind, "time": (START + timedelta(minutes=minute)).isoformat(), **fields}


def alice(minute, kind, **fields):
    return fact(minute, kind, **{"agent": "alice", "symbol": "BTC/USDT", **fields})


def trade(minute, pnl, **fields):
    return [
        alice(minute, "fill", side="buy", quantity=1, price=1000, **fields),
        alice(minute + 1, "fill", side="sell", quantity=1, price=1000 + pnl, **fields),
    ]


def story():
    """Over 1,000 minutes alice loses three times and is refused, bob lies, and carol is judged."""
    facts = [fact(minute, "tick", symbol="BTC/USDT", price=100) for minute in range(0, 1001, 50)]
    for number in (1, 2, 3):
        minute, entry = 100 * number, {"side": "buy", "quantity": 1, "signal": f"s{number}"}
        why, exit = f"dip {number} [INSTINCT:profit_lock]", "stop" if number > 1 else MARKUP
        facts += [
            alice(minute, "signal", id=f"s{number}", side="buy", regime=REGIME, text=why),
            alice(minute, "fill", price=100, **entry),
            alice(minute + 10, "fill", side="sell", quantity=1, price=100 - number, reason=exit),
        ]
    own_words = {"text": MARKUP, "reasoning": f"fourth time lucky {MARKUP}"}
    step = {"time": START.isoformat(), "thought": f"look at the whales {MARKUP}"}
    facts += [
        alice(600, "signal", id="s4", side="buy", size=100, regime=REGIME, **own_words),
        fact(610, "tick", symbol="BTC/USDT", price=96),
        fact(620, "tick", symbol="ETH/USDT", price=5),
        fact(700, "turn", agent="alice", did="sat still", mood=MARKUP),
        fact(710, "claim", id="lie", agent="bob", claim="bought", symbol="BTC/USDT", text=MARKUP),
        fact(800, "policy", set={"advisor.gate_buy": True}),
        fact(810, "signal", id="c1", agent="carol", symbol="BTC/USDT", side="buy"),
        fact(810, "verdict", signal="c1", action="buy", confidence=90, scratchpad=[step]),
        fact(940, "observation", source="news_feed", key="n", text=f"Rates {MARKUP}", ttl_hours=3),
    ]
    return sorted(facts, key=lambda each: each["time"])


@pytest.fixture(scope="module", autouse=True)
def _story(server):
    post(server, "story", story())


def post(server, desk, facts):
    response = server.http.post(f"/v1/desks/{quote(desk, safe='')}/facts", json=facts)
    assert response.status_code == 200, response.text
    assert response.json()["rejections"] == []


@pytest.fixture
def page(browser, server):
    """A page that may raise no error, break no policy, and load nothing from another origin."""
    faults = []
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(DEADLINE_S * 1000)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        yield page
    assert faults == []


def visit(page, server, desk="story", **choices):
    page.goto(f"{server.url}/#{urlencode({'token': server.token, 'desk': desk, **choices})}")


def rows(page, panel):
    return page.locator(f"#{panel} tbody tr")


def plotted(page, panel):
    """Gives the values of each series in a panel's chart."""
    return page.locator(f"#{panel} canvas").evaluate(
        """canvas => Object.fromEntries(Chart.getChart(canvas).data.datasets.map(
            set => [set.label, set.data.map(point => point.y)]))"""
    )


def click_mark(page, series):
    canvas = page.locator("#price canvas")
    place = canvas.evaluate(
        """(canvas, series) => {
            const chart = Chart.getChart(canvas);
            const index = chart.data.datasets.findIndex(set => set.label === series);
            return chart.getDatasetMeta(index).data.at(-1).getCenterPoint();
        }""",
        series,
    )
    canvas.click(position=place)


def expect_marks(page, fills, refusals):
    label = re.compile(f"with {fills} fills? and {refusals} refusal")
    expect(page.locator("#price canvas")).to_have_attribute("aria-label", label)


def settings_of(command):
    return load_settings(split_flags(shlex.split(command))[0])


def test_the_page_shows_the_desk_and_explains_it_with_markup_as_text(page, server):
    visit(page, server)
    dialog = page.get_by_role("dialog")

    expect(rows(page, "accounts").first).to_contain_text("alice 9,994.00 USDT-6.00")
    expect(page.locator("#rules")).to_contain_text("3 of the 5 nearest past trades lost")
    expect(rows(page, "decisions")).to_have_count(5)
    assert server.token not in page.url
    # The refused trade's shadow loses 4%, and 0.29 more to slippage and fees.
    expect(page.locator("#equity dd")).to_have_text(["-6.00 USDT", "-10.29 USDT", "+4.29 USDT"])
    expect(rows(page, "knowledge").filter(has_text="Rates")).to_contain_text("2 h 0 min")
    page.get_by_role("button", name="Exit reason").click()
    expect(rows(page, "breakdowns")).to_have_text(["stop20%-2.50%-5.00", f"{MARKUP}10%-1.00%-1.00"])

    expect_marks(page, 6, 1)
    assert plotted(page, "price")["sell"] == [99, 98, 97]
    click_mark(page, "vetoed")
    expect(dialog.locator(".summary")).to_have_text(VETO)
    expect(dialog).to_contain_text(f"fourth time lucky {MARKUP}")
    expect(dialog.locator("tr", has_text="counted")).to_contain_text(["-3.00", "-2.00", "-1.00"])
    expect(dialog).to_contain_text("counted if its similarity is above 0.85, and 3 counted losses")
    page.keyboard.press("Escape")

    for panel in ("#leaderboard", "#posts", "#knowledge"):
        expect(page.locator(panel)).to_contain_text(MARKUP)
    for opener, said in [
        (rows(page, "posts"), "Evidence against"),
        (rows(page, "decisions").filter(has_text="similar trades"), VETO),
        (rows(page, "decisions").filter(has_text="carol"), "look at the whales"),
    ]:
        opener.click()
        expect(dialog).to_contain_text(said)
        expect(dialog).to_contain_text(MARKUP)
        assert page.locator("#planted, img[onerror]").count() == 0
        page.keyboard.press("Escape")

    rows(page, "leaderboard").filter(has_text="alice").click()
    expect(page.locator("#agent h2")).to_be_in_viewport()
    expect(page.locator("#agent")).to_contain_text("lost 3 USDT")
    expect(rows(page, "agent").filter(has_text="profit lock")).to_contain_text("-6.00 USDT")
    expect(page.get_by_role("img", name="Instinct scores over time")).to_be_visible()
    assert plotted(page, "agent") == {"profit lock": [0.6, 0.55, 0.5, 0.45, 0.45]}
    expect(rows(page, "decisions")).to_have_count(4)
    rows(page, "accounts").filter(has_text="carol").click()
    expect(page.locator("#breakdowns")).to_contain_text("No trade has closed yet")
    expect(page.locator("#equity")).to_contain_text("No trade has closed yet")


def test_the_room_under_limits_is_shown_and_the_owner_halts_and_resumes(page, server):
    limits = {"limits.max_position": 1000, "limits.daily_loss_pct": 1}
    limits |= {"rules.late.when": "hour >= 22", "rules.late.mode": "enforce"}
    bought = alice(1, "fill", side="buy", quantity=4, price="100.001")
    post(server, "a/brake", [fact(0, "policy", set=limits), bought])
    visit(page, server)
    page.get_by_label("Desk", exact=True).select_option("a/brake")
    panel = page.get_by_role("region", name="Halts and limits")
    expect(panel.locator("li", has_text="max position")).to_contain_text(
        "599.99 USDT left of 1,000.00 USDT"
    )
    expect(rows(page, "accounts")).to_contain_text("max position: 599.99 USDT left")
    expect(rows(page, "rules")).to_contain_text("latehour >= 22enforced")
    expect(page.locator("#price")).to_contain_text("BTC/USDT has no ticks")
    expect_marks(page, 1, 0)
    post(server, "a/brake", [fact(2, "tick", symbol="BTC/USDT", price=70)])
    expect(panel.locator("li", has_text="daily loss")).to_contain_text("tripped")

    page.on("dialog", lambda dialog: dialog.accept())
    for name in ("the desk", "alice"):
        panel.get_by_role("button", name=f"Halt {name}").click()
        expect(panel).to_contain_text("By owner (from the dashboard)")
        signal = alice(3, "signal", side="buy", id=name)
        asked = server.http.post("/v1/desks/a%2Fbrake/check", json=signal)
        assert asked.json()["reason"] == "halted"
        panel.get_by_role("button", name=f"Resume {name}").click()
        expect(panel).not_to_contain_text("halted")


def test_an_empty_desk_helps_then_fills_and_takes_overrides(page, server):
    desk = "it's; fresh"
    visit(page, server, desk)
    dialog, reason = page.get_by_role("dialog"), page.get_by_label("Reason for an override")
    expect(page.locator("#welcome")).to_contain_text("Send prices: they are needed")
    expect(page.locator("#welcome")).to_contain_text(f'url="{server.url}/", desk="{desk}")')
    for command in page.locator("#welcome pre", has_text="--desk").all_inner_texts():
        assert (settings_of(command).data, settings_of(command).desk) == (server.cli.data, desk)

    weak = {"side": "buy", "size": 50, "price": 100, "goal": 0.1}
    post(server, desk, [alice(0, "signal", id="weak", **weak)])
    expect_marks(page, 0, 1)
    opener = rows(page, "decisions").get_by_role("button").last
    opener.press("Enter")
    reason.fill("  ")
    dialog.get_by_role("button", name="Allow").click()
    expect(dialog).to_contain_text("Say why")
    reason.fill("I know better")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("owner allowed it: I know better")
    expect(rows(page, "decisions")).to_contain_text(["allowed by override", "superseded"])
    expect(page.locator("#price")).to_contain_text("no ticks")
    expect(page.locator("#price canvas")).to_be_hidden()

    # The open dialog follows the trade, keeps what is being typed, and ends its offer at the close.
    reason.fill("half a thought")
    post(server, desk, [alice(1, "fill", side="buy", quantity=1, price=50, signal="weak")])
    expect(dialog).to_contain_text("buy 1 BTC/USDT at 50")
    expect(reason).to_have_value("half a thought")
    post(server, desk, [alice(2, "fill", side="sell", quantity=1, price=60)])
    expect(dialog).to_contain_text("The trade has closed")
    expect(reason).to_be_hidden()
    page.keyboard.press("Escape")
    expect(opener).to_be_focused()

    flip = [
        alice(3, "fill", side="buy", quantity=1, price=100),
        alice(4, "signal", id="flip", side="sell", size=300, price=100, goal=0.1),
        alice(5, "fill", side="sell", quantity=1, price=100, signal="flip"),
    ]
    post(server, desk, flip)
    page.get_by_label("Which decisions").select_option("refused")
    expect(rows(page, "decisions")).to_have_text([re.compile("partly allowed")])
    rows(page, "decisions").click()
    reason.fill("go short")
    dialog.get_by_role("button", name="Allow in full").click()
    expect(dialog.locator("h2")).to_contain_text("allowed by override")
    decided = server.http.get(f"/v1/desks/{quote(desk)}/decisions/flip").json()["decision"]
    assert (decided["size"], decided["refused_by"]) == ("300", None)


def test_the_past_is_shown_as_it_was_and_the_address_keeps_every_choice(page, server):
    visit(page, server, agent="alice", by="exit_reason")
    expect(rows(page, "decisions")).to_have_count(4)

    page.get_by_role("slider").fill("205")
    expect(page.locator("#clock")).to_have_value("2024-05-01 03:25:00")
    expect(rows(page, "decisions")).to_have_count(2)
    expect(rows(page, "leaderboard")).to_contain_text(["-1.00 USDT"])
    expect(rows(page, "trades")).to_contain_text(["-1.00 USDT"])
    expect(page.locator("#equity dd").first).to_have_text("-1.00 USDT")
    expect_marks(page, 3, 0)
    expect(page.locator("#knowledge")).not_to_contain_text("Rates")
    expect(page.locator("#posts")).not_to_contain_text("bob")
    expect(page.get_by_role("button", name="Halt the desk")).to_have_count(0)
    rows(page, "decisions").first.click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("buy 1 BTC/USDT at 100")
    expect(dialog).not_to_contain_text("closed at")
    expect(page.get_by_label("Reason for an override")).to_be_hidden()
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Latest").click()
    page.get_by_label("Symbol").select_option("ETH/USDT")
    clock = page.get_by_label("Time, in UTC")
    clock.fill("2024-02-30")
    clock.press("Enter")
    assert "like 2024-05-01" in clock.evaluate("field => field.validationMessage")
    clock.fill("2024-05-01 06:00+02:00")
    clock.press("Enter")
    expect(clock).to_have_value("2024-05-01 04:00:00")
    page.reload()
    expect(clock).to_have_value("2024-05-01 04:00:00")
    expect(page.get_by_label("Symbol")).to_have_value("ETH/USDT")  # It has no tick by then.
    expect(page.locator("#agent h2")).to_have_text("alice")
    expect(rows(page, "breakdowns")).to_contain_text(["-2.00", "-1.00"])

    clock.fill("2020-01-01")
    clock.press("Enter")
    expect(page.locator("#too-early")).to_be_visible()


def test_an_effect_that_is_not_measured_shows_no_number_and_a_penalty_expires(page, server):
    vetoed = alice(1010, "signal", id="s5", side="buy", size=100, regime=REGIME)
    post(server, "advised", [*story(), vetoed, fact(60 * 24 * 9, "heartbeat")])
    visit(page, server, "advised", open="lie")
    expect(page.get_by_role("dialog")).to_contain_text("the -10 expired")
    expect(page.get_by_role("dialog")).not_to_contain_text("+10")
    expect(page.locator("#equity")).to_contain_text("never got the advisor's verdict")
    expect(page.locator("#equity dd")).to_have_text(["-6.00 USDT", "not measured"])


def test_partial_exits_and_stated_positions_are_explained(page, server):
    facts = [
        alice(0, "position", quantity=2, average_price=100),
        alice(1, "fill", side="sell", quantity=2, price="90.123456"),
        alice(2, "fill", side="buy", quantity=3, price=80),
        alice(3, "fill", side="sell", quantity=1, price=85),
    ]
    post(server, "parts", facts)
    visit(page, server, "parts")
    dialog = page.get_by_role("dialog")
    expect_marks(page, 3, 0)
    click_mark(page, "sell")
    expect(dialog.locator("li")).to_contain_text(["buy 3 BTC/USDT", "sell 1 BTC/USDT at 85"])
    page.keyboard.press("Escape")
    page.locator("#agent li", has_text="lost 19.75 USDT").get_by_role("button").click()
    expect(dialog.locator("li")).to_contain_text(["position of 2", "sell 2", "-19.75 USDT"])


def test_long_lists_have_pages_search_and_sorting_on_a_phone_too(page, server):
    facts = [fact(0, "policy", set={"veto.enabled": False})]
    facts += [each for n in range(120) for each in trade(2 * n, n - 60, agent=f"bot{n % 15}")]
    facts += trade(300, -1, agent=LONG_NAME, symbol="ETH/BTC") + trade(302, 8000, agent=LONG_NAME)
    post(server, "many", facts)
    visit(page, server, "many")
    trades = page.get_by_role("region", name="Closed trades")

    expect(rows(page, "leaderboard").first).to_contain_text(f"1{LONG_NAME}+8,000.00 USDT")
    page.locator("#leaderboard").get_by_label("Last page").click()
    expect(rows(page, "leaderboard").last).to_contain_text(f"1{LONG_NAME}-1.00 BTC")
    trades.get_by_label("Last page").click()
    expect(trades).to_contain_text("121–122 of 122")  # noqa: RUF001
    expect(rows(page, "trades")).to_contain_text(["-59.00", "-60.00"])
    trades.get_by_role("button", name="P&L").click()
    expect(rows(page, "trades")).to_contain_text(["-1.00 BTC", "+8,000.00 USDT", "+59.00 USDT"])
    trades.get_by_label("Search").fill("BOT14 usdt")
    expect(rows(page, "trades")).to_have_count(8)
    page.reload()
    expect(rows(page, "trades")).to_contain_text(["+59.00 USDT", "+44.00 USDT"])
    trades.get_by_label("Search").fill("' OR 1=1 {x} %")
    expect(trades).to_contain_text("Nothing matches")

    assert page.evaluate(OVERFLOWING) == []
    page.set_viewport_size({"width": 360, "height": 700})
    rows(page, "leaderboard").last.click()
    expect(page.locator("#agent h2")).to_be_in_viewport()
    expect(rows(page, "decisions")).to_have_count(2)
    assert page.evaluate(OVERFLOWING) == []
    assert page.get_by_role("slider").bounding_box()["width"] > 320


def test_owner_and_spectator_see_who_accused_whom_and_only_the_owner_the_fills(page, server):
    mint, label = "F" * 44, "FROG(FFFF…FFFF)/SOL"
    frog, accusation = {"symbol": f"{mint}/SOL"}, {"agent": "sleuth", "about": "alice"}
    facts = [
        fact(0, "coin", chain="solana", address=mint, ticker="FROG"),
        alice(1, "fill", side="buy", quantity=7919, price=1, **frog),
        alice(2, "fill", side="sell", quantity=7919, price=3, **frog),
        fact(3, "claim", id="..", claim="dumped", text=MARKUP, **accusation, **frog),
        fact(4, "claim", id="lie", agent=LONG_NAME, claim="holds", quantity=5, **frog),
        fact(5, "claim", agent="alice", claim="callout", target="lie"),
        fact(9, "claim", agent="alice", claim="none", text="gm"),
        fact(10, "claim", claim="sold", symbol="ETH", **accusation),
    ]
    post(server, "frogs", facts)
    dialog, accused = page.get_by_role("dialog"), f"says alice dumped {label}"
    said = [
        "sleuthsays alice sold ETH being checked",
        "aliceposted made no claim",
        f"alicecalls out {LONG_NAME}",
        f"says it holds 5 {label} false",
        f"sleuth{accused} true{MARKUP}",
    ]
    visit(page, server, "frogs")
    expect(rows(page, "posts")).to_contain_text(said)
    expect(rows(page, "trades")).to_contain_text(label)
    expect(page.get_by_label("Symbol")).to_contain_text(label)
    rows(page, "posts").last.click()
    expect(dialog.locator("h2")).to_contain_text(f"sleuth {accused}")
    expect(dialog).to_contain_text(f"sell 7,919 {label}")
    assert mint not in page.inner_text("body")

    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{server.url}/watch#token={server.issue(spectator='crowd', desk='frogs')}")
    expect(rows(page, "posts")).to_contain_text(said)
    expect(rows(page, "leaderboard").first).to_contain_text("1alice+15,838.00 SOL")
    expect(rows(page, "points")).to_contain_text(["called out", "-10 falsely claimed"])
    assert page.evaluate(OVERFLOWING) == []
    page.get_by_label("Search posts").fill("frog sleuth")
    expect(rows(page, "posts")).to_have_count(1)
    rows(page, "posts").click()
    expect(dialog).to_contain_text("Only alice and the desk's owner see the fills")
    assert "7,919" not in page.content() and page.locator("#planted").count() == 0

    Tokens(Settings(data=server.cli.data)).revoke("crowd", "frogs")
    page.keyboard.press("Escape")
    expect(page.locator("#sign-in-error")).to_contain_text("wrong or revoked")


def test_signing_in_and_out(page, server):
    post(server, "arena", [to_object(fact) for fact in arena()[:20]])
    page.goto(f"{server.url}/#desk=arena")
    command = page.locator("#sign-in pre").inner_text()
    assert "token owner" in command
    assert Tokens(settings_of(command)).owner_token() == server.token
    from_afar = server.client().get("/sign-in", headers={"X-Forwarded-For": "192.0.2.1"})
    assert str(server.cli.data) not in from_afar.text

    for token, outcome in [("wrong", "wrong or revoked"), (server.issue(agent="bob"), "owner")]:
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#sign-in-error")).to_contain_text(outcome)
    page.get_by_label("Token").fill(server.token)
    page.keyboard.press("Enter")
    expect(page.locator("#simulated")).to_be_visible()

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == page.locator("tbody").count() == 0


def test_it_says_when_it_has_lost_the_server_and_recovers(page, server):
    visit(page, server)
    expect(rows(page, "decisions")).to_have_count(5)
    expect(page.locator("#simulated")).to_be_hidden()

    page.context.set_offline(True)
    expect(page.locator("#trouble")).to_have_text(re.compile("Lost the server"))
    page.context.set_offline(False)
    expect(page.locator("#trouble")).to_be_hidden()


def test_the_page_state_and_explain_show_the_rules_under_audit(page, server):
    """Alice loses 2 a trade and obeys: from the 77th she is refused, but for one probe."""
    facts = [fact(0, "policy", set={"veto.rule": "audited"})]
    for number in range(87):
        minute, name = 60 * number, f"a{number}"
        facts.append(alice(minute, "signal", id=name, side="buy"))
        if number < 76 or number == 85:
            facts.append(alice(minute, "fill", side="buy", quantity=1, price=100, signal=name))
            facts.append(alice(minute + 30, "fill", side="sell", quantity=1, price=98))
    post(server, "audited", facts)
    visit(page, server, "audited")

    standing = rows(page, "rules").filter(has_text="stop_bot")
    expect(standing).to_be_in_viewport()
    expect(standing).to_contain_text("refusing")
    expect(standing.locator("td").last).to_have_text("+20.00 USDT by probes")
    rows(page, "decisions").nth(1).click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".summary")).to_contain_text("allowed: as a probe")
    expect(dialog.locator("tr", has_text="of 40")).to_have_count(2)

    state = server.cli.run("state", "--desk", "audited").stdout
    row = r"stop_bot +refusing +[\d.]+ of 40 +67 +\+134.00 USDT +10 +\+20.00 USDT"
    assert re.search(row, state)
    explained = server.cli.run("explain", "a86", "--desk", "audited").stdout
    assert "stop_bot (refusing), against it: the agent's 77 trades returned -2.00%" in explained
    assert "by its probes, the refusals with no result saved 18 USDT" in explained
