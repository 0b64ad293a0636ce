"""The dashboard in Chromium, against a real server."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from hotstove.schemas.jsonl import to_object
from hotstove.sources.arena import arena
from support.cli import DEADLINE_S
from support.server import serving

START = datetime(2024, 5, 1, tzinfo=UTC)
MARKUP = '<img src="x" onerror="document.title=1"><b id="planted">bold</b>'
REGIME = [1, 0.5]
VETO = "refused: 3 of 3 similar trades lost"

expect.set_options(timeout=DEADLINE_S * 1000 / 3)


def fact(minute, kind, **fields):
    return {"kind": kind, "time": (START + timedelta(minutes=minute)).isoformat(), **fields}


def alice(minute, kind, **fields):
    return fact(minute, kind, agent="alice", symbol="BTC/USDT", **fields)


def story():
    """Over 1,000 minutes alice loses three times and is refused, bob lies, and carol is judged."""
    facts = [fact(minute, "tick", symbol="BTC/USDT", price=100) for minute in range(0, 1001, 50)]
    for number in (1, 2, 3):
        minute, entry = 100 * number, {"side": "buy", "quantity": 1, "signal": f"s{number}"}
        why = f"dip {number} [INSTINCT:profit_lock]"
        facts += [
            alice(minute, "signal", id=f"s{number}", side="buy", regime=REGIME, text=why),
            alice(minute, "fill", price=100, **entry),
            alice(minute + 10, "fill", side="sell", quantity=1, price=100 - number),
        ]
    step = {"time": START.isoformat(), "thought": f"look at the whales {MARKUP}"}
    facts += [
        alice(600, "signal", id="s4", side="buy", size=100, regime=REGIME, text=MARKUP),
        fact(610, "tick", symbol="BTC/USDT", price=96),
        fact(700, "turn", agent="alice", did="sat still", mood=MARKUP),
        fact(710, "claim", agent="bob", claim="bought", symbol="BTC/USDT", text=MARKUP),
        fact(800, "policy", set={"advisor.gate_buy": True}),
        fact(810, "signal", id="c1", agent="carol", symbol="BTC/USDT", side="buy"),
        fact(810, "verdict", signal="c1", action="buy", confidence=90, scratchpad=[step]),
        fact(940, "observation", source="news_feed", key="n", text=f"Rates {MARKUP}", ttl_hours=3),
    ]
    return sorted(facts, key=lambda each: each["time"])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("dashboard")) as server:
        post(server, "story", story())
        yield server


def post(server, desk, facts):
    response = server.http.post(f"/v1/desks/{desk}/facts", json=facts)
    assert response.status_code == 200, response.text
    assert response.json()["rejections"] == []


@pytest.fixture
def page(browser, server):
    """A page that may raise no script error, and may load nothing from another origin."""
    faults = []
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(DEADLINE_S * 1000 / 3)
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        yield page
    assert faults == []


def visit(page, server, desk="story"):
    page.goto(f"{server.url}/#{urlencode({'token': server.token, 'desk': desk})}")


def decisions(page):
    return page.locator("#feed").get_by_role("button")


def test_the_page_shows_the_desk_and_explains_a_veto(page, server):
    visit(page, server)

    expect(decisions(page)).to_have_count(5)
    assert server.token not in page.url
    expect(page.locator("#price .mark.buy")).to_have_count(3)
    expect(page.locator("#price .mark.veto")).to_have_count(1)
    # The refused trade's shadow loses 4%, and 0.29 more to slippage and fees.
    expect(page.locator("#equity dd")).to_have_text(["-6.00 USDT", "-10.29 USDT", "+4.29 USDT"])
    expect(page.locator("#knowledge tr", has_text="Rates")).to_contain_text("2 h 0 min")

    page.get_by_role("button", name="alice", exact=True).click()
    expect(page.locator("#agent")).to_contain_text("lost 3")
    expect(page.locator("#agent tr", has_text="profit lock")).to_contain_text("0.45")
    expect(page.get_by_role("img", name="Instinct scores over time")).to_be_visible()

    page.get_by_label("Refused only").check()
    expect(decisions(page)).to_have_count(1)
    decisions(page).click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".summary")).to_have_text(VETO)
    expect(dialog.locator("tr", has_text="memory veto")).to_contain_text("refused")
    expect(dialog.locator("tr", has_text="counted")).to_contain_text(["-3.00", "-2.00", "-1.00"])


def test_the_room_under_limits_is_shown_and_the_owner_halts_and_resumes(page, server):
    limits = {"limits.max_position": 1000, "limits.daily_loss_pct": 1}
    bought = alice(1, "fill", side="buy", quantity=4, price=100)
    post(server, "brake", [fact(0, "policy", set=limits), bought])
    visit(page, server, "brake")
    panel = page.get_by_role("region", name="Halts and limits")
    expect(panel.locator("tr", has_text="max position").locator("td")).to_have_text(
        ["max position", "1,000", "400", "600"]
    )
    post(server, "brake", [fact(2, "tick", symbol="BTC/USDT", price=70)])
    expect(panel.locator("tr", has_text="daily loss")).to_contain_text("tripped")

    page.on("dialog", lambda dialog: dialog.accept())
    for name in ("the desk", "alice"):
        panel.get_by_role("button", name=f"Halt {name}").click()
        expect(panel).to_contain_text("By owner (from the dashboard)")
        asked = server.http.post(
            "/v1/desks/brake/check", json=alice(3, "signal", side="buy", id=name)
        )
        assert asked.json()["reason"] == "halted"
        panel.get_by_role("button", name=f"Resume {name}").click()
        expect(panel).not_to_contain_text("halted")


def test_an_empty_desk_helps_then_fills_and_takes_an_override_by_keyboard(page, server):
    visit(page, server, "fresh")
    expect(page.get_by_text("Nothing has happened on this desk yet")).to_be_visible()
    expect(page.locator("#empty")).to_contain_text(f'url="{server.url}/", desk="fresh")')

    post(server, "fresh", [alice(0, "signal", id="weak", side="buy", size=50, goal=0.1)])
    expect(decisions(page)).to_contain_text(["refused"])
    page.get_by_label("Refused only").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Override: allow")).to_be_visible()
    page.get_by_label("Reason for an override").focus()
    page.keyboard.type("I know better")
    page.keyboard.press("Enter")

    expect(page.get_by_role("dialog")).to_contain_text("owner allowed it: I know better")
    expect(decisions(page)).to_contain_text(["overridden: allowed", "refused"])
    page.keyboard.press("Escape")
    expect(decisions(page).last).to_be_focused()
    page.keyboard.press("ArrowUp")
    expect(decisions(page).first).to_be_focused()
    decision = server.http.get("/v1/desks/fresh/decisions/weak").json()["decision"]
    assert (decision["allowed"], decision["reason"]) == (True, "override")


def test_the_slider_shows_the_desk_as_it_was_and_nothing_later(page, server):
    visit(page, server)
    expect(decisions(page)).to_have_count(5)

    page.get_by_role("slider").fill("205")
    expect(page.locator("#clock")).to_have_text("2024-05-01 03:25:00 UTC")
    expect(decisions(page)).to_have_count(2)
    expect(page.locator("#leaderboard tbody tr")).to_contain_text(["-1.00 USDT"])
    expect(page.locator("#equity dd").first).to_have_text("-1.00 USDT")
    expect(page.locator("#price .mark")).to_have_count(3)
    expect(page.locator("#knowledge")).not_to_contain_text("Rates")
    expect(page.locator("#posts")).not_to_contain_text("bob")

    decisions(page).first.click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("buy 1 BTC/USDT at 100")
    expect(dialog).not_to_contain_text("closed at")
    expect(page.locator("#override")).to_be_hidden()
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Latest").click()
    expect(decisions(page)).to_have_count(5)


def test_no_gain_is_claimed_once_a_vetoed_signal_lacks_a_verdict(page, server):
    vetoed = alice(1010, "signal", id="s5", side="buy", size=100, regime=REGIME)
    post(server, "advised", [*story(), vetoed, fact(1020, "heartbeat")])
    visit(page, server, "advised")
    expect(page.locator("#equity")).to_contain_text("never got the advisor's verdict")
    expect(page.locator("#equity dd")).to_have_text(["-6.00 USDT"])

    page.get_by_role("slider").fill("900")
    expect(page.locator("#equity dd").last).to_have_text("+4.29 USDT")


def test_the_arena_is_labelled_as_simulated(page, server):
    post(server, "arena", [to_object(fact) for fact in arena()[:20]])
    visit(page, server, "arena")
    expect(page.locator("#simulated")).to_be_visible()

    page.locator("#desk").select_option("story")
    expect(decisions(page)).to_have_count(5)
    expect(page.locator("#simulated")).to_be_hidden()


def test_markup_stays_text(page, server):
    visit(page, server)
    for panel in ("#leaderboard", "#posts", "#knowledge"):
        expect(page.locator(panel)).to_contain_text(MARKUP)
    for opener, said in [
        (page.locator("#posts button"), "Evidence against"),
        (decisions(page).filter(has_text="similar trades"), VETO),
        (decisions(page).filter(has_text="carol"), "look at the whales"),
    ]:
        opener.click()
        expect(page.get_by_role("dialog")).to_contain_text(said)
        expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
        assert page.locator("#planted, img[onerror]").count() == 0
        page.keyboard.press("Escape")


def test_signing_in_on_a_narrow_screen(page, server):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{server.url}/#desk=story")
    for token, outcome in [("wrong", "wrong or revoked"), (server.issue(agent="bob"), "owner")]:
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#sign-in-error")).to_contain_text(outcome)
    page.get_by_label("Token").fill(server.token)
    page.keyboard.press("Enter")

    expect(decisions(page)).to_have_count(5)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_it_says_when_it_has_lost_the_server_and_recovers(page, server):
    visit(page, server)
    expect(decisions(page)).to_have_count(5)

    server.kill()
    try:
        expect(page.locator("#trouble")).to_have_text(re.compile("Lost the server"))
    finally:
        server.start()
    expect(page.locator("#trouble")).to_be_hidden()


@pytest.mark.parametrize(
    "route", ["moment", "start", "decisions", "market", "agent", "posts", "equity"]
)
def test_the_data_is_for_the_owner_only(server, route):
    path = f"/v1/desks/story/dashboard/{route}"
    agent = server.issue(agent=f"reader-of-{route}", desk="story")

    assert server.client().get(path).status_code == 401
    assert server.client(agent).get(path).status_code == 403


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

    page.get_by_role("button", name="alice", exact=True).click()
    standing = page.locator("#agent tr", has_text="stop bot")
    expect(standing).to_contain_text("refusing")
    expect(standing).to_contain_text("+20.00 USDT estimated")
    expect(decisions(page)).to_have_count(87)
    decisions(page).nth(1).click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".summary")).to_contain_text("allowed: as a probe")
    expect(dialog.locator("tr", has_text="of 40")).to_have_count(2)

    state = server.cli.run("state", "--desk", "audited").stdout
    row = r"stop_bot +refusing +[\d.]+ of 40 +67 +\+134.00 USDT +10 +\+20.00 USDT"
    assert re.search(row, state)
    explained = server.cli.run("explain", "a86", "--desk", "audited").stdout
    assert "stop_bot (refusing), against it: the agent's 77 trades returned -2.00%" in explained
    assert "by its probes, the refusals with no result saved 18 USDT" in explained
