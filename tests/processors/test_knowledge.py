"""The life cycle of chunks, and what the fold itself learns."""

from decimal import Decimal

import pytest

from hotstove.processors.views.desk import live_chunks
from support.desk import DAY, HOUR, START, Desk, only


def live(desk, source):
    return {chunk.key: chunk for chunk in live_chunks(desk.fold.state) if chunk.source == source}


@pytest.mark.parametrize(
    ("source", "asked", "hours"),
    [
        ("intel_feed", None, 24),
        ("intel_feed", 1, 12),
        ("intel_feed", 100, 72),
        ("macro_feed", None, 48),
        ("orderbook_feed", None, 6),
        ("wallet", None, 24),
        ("whale_feed", None, 24),
        ("news_feed", None, 48),
        ("news_feed", 0.5, 0.5),
        ("ai_learning", None, 168),
        ("digest", None, 72),
        ("gate", None, 48),
        ("my_notes", None, 24),
    ],
)
def test_a_chunk_lives_through_its_last_instant(source, asked, hours):
    desk = Desk()
    desk.observe(source, "k", ttl_hours=asked)
    assert desk.wait(int(hours * HOUR)) == []
    assert [(e.action, e.source, e.key) for e in desk.wait(1)] == [("expire", source, "k")]
    assert live(desk, source) == {}


def test_seeds_live_for_ever_and_some_are_pinned():
    desk = Desk()
    desk.wait(0)
    desk.wait(9000 * DAY)
    assert {chunk.pinned for chunk in live(desk, "seed").values()} == {True, False}


@pytest.mark.parametrize("hours", [1, 5])
def test_a_replacement_brings_its_own_life(hours):
    desk = Desk()
    desk.observe("news_feed", "k", "old", ttl_hours=3)
    desk.observe("news_feed", "k", "new", ttl_hours=hours)
    assert [(e.text, e.time) for e in desk.wait(DAY)] == [("new", START + hours * HOUR + 1)]


def test_a_late_observation_replaces_nothing_newer_and_revives_nothing():
    desk = Desk()
    desk.wait(7 * HOUR)
    desk.observe("news_feed", "k", "new")
    assert desk.observe("news_feed", "k", "old", time=START) == []
    assert desk.observe("orderbook_feed", "k", time=START) == []


def test_the_number_of_chunks_is_bounded():
    desk = Desk(knowledge__max_chunks=100)
    for number in range(120):
        desk.observe("news_feed", f"n{number}")
    assert len(live_chunks(desk.fold.state)) == 100
    assert "n119" in live(desk, "news_feed") and "keys" in live(desk, "seed")


def test_switched_off_nothing_is_written():
    desk = Desk(knowledge__enabled=False)
    desk.observe("news_feed", "k")
    desk.trade(90)
    assert desk.all("knowledge") == []


def test_verdicts_and_refusals_are_tied_to_outcomes_by_signal():
    desk = Desk(advisor__gate_buy=True, paper__fee_pct=0, paper__slippage_pct=0)
    desk.tick(100)
    desk.signal(id="s", size=100)
    desk.given("verdict", signal="s", action="hold", confidence=60, rationale="too quiet")
    assert "too quiet" in live(desk, "gate")["s"].text
    lessons = [e for e in only(desk.bar(98), "knowledge") if e.source == "trade_outcome"]
    assert [(lesson.expires_at, "lost 2 USDT" in lesson.text) for lesson in lessons] == [
        (None, True)
    ]
    learned = live(desk, "ai_learning")
    assert "said hold with confidence 60 and was right" in learned["s"].text
    assert "refusing them saved 2 USDT" in learned["record:ann"].text


@pytest.mark.parametrize(("price", "confidence"), [(101, 75), (99, 65)])
def test_a_digest_moves_with_the_outcomes_that_it_informed(price, confidence):
    desk = Desk()
    for key in ("used", "unused"):
        desk.observe("digest", key, confidence=70)
    desk.ask(id="s")
    chunks = [{"source": "digest", "key": "used"}]
    desk.given("verdict", signal="s", action="buy", confidence=80, chunks=chunks)
    desk.buy(1, 100, signal="s")
    desk.wait(HOUR)
    desk.sell(1, price)
    digests = live(desk, "digest")
    assert (digests["used"].confidence, digests["unused"].confidence) == (confidence, 70)
    assert digests["used"].expires_at == START + 72 * HOUR


def test_the_models_spend_is_kept_by_the_day():
    desk = Desk()
    for day_gone, spent in ((False, "0.3"), (False, "0.6"), (True, "0.3")):
        desk.wait(DAY * day_gone)
        desk.observe("digest", "d", values={"cost_usd": 0.1})
        desk.given("verdict", signal=desk.ask().signal, action="buy", confidence=9, cost_usd="0.2")
        assert desk.fold.state.model_spend[desk.now // DAY] == Decimal(spent)


def test_a_charge_counts_once_in_the_day_of_its_call_and_no_void_gives_it_back():
    desk = Desk()
    signal, yesterday = desk.ask().signal, desk.now
    desk.given("model_charge", id="worst", answer="v", called_at=desk.now, cost_usd="0.5")
    desk.given("model_charge", answer="v", called_at=desk.now, cost_usd="-0.3")
    desk.given("void", ids=["worst"], reason="a slip")
    desk.given("verdict", id="v", signal=signal, action="buy", confidence=9, cost_usd="0.2")
    assert desk.fold.state.model_spend[desk.now // DAY] == Decimal("0.2")
    desk.wait(DAY)
    desk.given("model_charge", answer="lost", called_at=desk.now, cost_usd="0.4")
    desk.given("model_charge", answer="old", called_at=yesterday, cost_usd="-0.1")
    assert desk.fold.state.model_spend[desk.now // DAY] == Decimal("0.4")
