"""Instincts."""

from support.desk import Desk, only

TAG = "[INSTINCT:profit_lock]"


def test_a_win_adds_and_anything_else_takes_away_exactly():
    desk = Desk()
    for price in (99, 100, 101):
        desk.trade(price, text=f"{TAG} twice {TAG} [INSTINCT:unknown]")
    assert [(str(e.score), e.activations, e.wins) for e in desk.all("instinct")] == [
        ("0.55", 1, 0),
        ("0.5", 2, 0),
        ("0.55", 3, 1),
    ]
    assert "unknown" not in desk.agent()["instincts"]


def test_scores_stay_within_0_and_1_and_bands_include_their_start():
    desk = Desk()
    for price in [99] * 13 + [101] * 21:
        desk.trade(price, text=TAG)
    events = desk.all("instinct")
    bands = {str(event.score): event.band for event in events}
    assert [bands[score] for score in ("0.25", "0.3", "0.65", "0.7")] == [
        "weak",
        "active",
        "active",
        "strong",
    ]
    assert (events[12].score, events[-1].score) == (0, 1)


def test_tags_count_from_the_verdict_and_the_exit_and_the_policy_defines_more():
    desk = Desk(instincts__fade_news__start=0.2)
    desk.ask(id="in")
    desk.buy(1, 100, signal="in")
    desk.given(
        "verdict", signal="in", action="buy", confidence=80, rationale="[INSTINCT:fade_news]"
    )
    desk.ask("sell", id="out", text=TAG)
    moved = only(desk.sell(1, 110, signal="out"), "instinct")
    assert [(event.name, str(event.score)) for event in moved] == [
        ("fade_news", "0.25"),
        ("profit_lock", "0.65"),
    ]
