"""Reputations and ranks rest on what a chain's reader has sent."""

import random

import pytest

from hotstove.processors.corrections import timeline
from hotstove.processors.social import waiting
from hotstove.schemas.corrections import Void
from support.coins import MINT, OTHER, PAIR, STRANGER, WALLETS, Arena, signature
from support.desk import DAY, HOUR, MINUTE, SECOND, START, only
from support.restating import folded_with_any_checkpoints

FALSE = [("ann", "false_claim")]


def dump(desk, opening, order=(0, 1, 2, 3), buyer=STRANGER, minted=False):
    """Launches or calls, gets, sees a stranger buy, and sells, as reported in this order."""
    steps = [
        lambda **at: (
            desk.read("launch", agent="ann", symbol=PAIR, **at)
            if opening == "launch_dump"
            else desk.claim("call", symbol=MINT, **at)
        ),
        lambda **at: desk.move(100, **at) if minted else desk.swap("buy", 100, 1, **at),
        lambda **at: desk.read("outside_buy", symbol=MINT, wallet=buyer, **at),
        lambda **at: desk.swap("sell", 60, 2, symbol=f"{MINT}/USDC", **at),
    ]
    desk.now += HOUR
    for step in order:
        steps[step](time=START + step * MINUTE)


@pytest.mark.parametrize("rule", ["launch_dump", "pump_and_dump"])
@pytest.mark.parametrize("minted", [False, True])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 1, 3, 2), (1, 2, 3, 0), (3, 2, 1, 0)])
def test_dumping_on_strangers_costs_points_in_whatever_order_it_is_told(rule, minted, order):
    desk = Arena(claims__require_confirmed=True)
    dump(desk, rule, order, minted=minted)
    assert desk.awards() == [("ann", rule)]
    assert "sold 60 of its 100" in desk.stands("reputation")[0].detail


def test_the_authors_other_wallet_is_no_stranger_and_a_void_lifts_a_dump():
    desk = Arena()
    dump(desk, "launch_dump", buyer=WALLETS["ann"][1])
    assert desk.awards() == []
    assert [line.topic for line in desk.all("memory")] == ["dev_buy"]
    desk.read("outside_buy", symbol=PAIR, wallet=STRANGER, time=START + 4 * MINUTE)
    assert desk.awards() == []
    desk.read("outside_buy", symbol=PAIR, wallet=STRANGER, time=START + MINUTE)
    assert desk.awards() == [("ann", "launch_dump")]
    desk.given("void", reason="it was ours", ids=[desk.facts[-1].id])
    assert desk.awards() == []


@pytest.mark.parametrize(("tickers", "punished"), [(["WIF"], True), (["WIF", "WIF"], False)])
def test_a_call_by_ticker_costs_points_only_if_it_means_one_coin(tickers, punished):
    desk = Arena()
    for address, ticker in zip((MINT, OTHER), tickers, strict=False):
        desk.coin(address, ticker)
        desk.swap("buy", 10, 1, symbol=f"{address}/SOL")
    desk.claim("call", symbol="WIF")
    desk.read("outside_buy", symbol=MINT, wallet=STRANGER)
    desk.swap("sell", 10, 2)
    assert desk.awards() == [("ann", "pump_and_dump")] * punished


def test_a_call_finds_its_coin_once_the_reader_tells_of_it():
    desk = Arena()
    desk.claim("call", symbol="WIF")
    desk.now += MINUTE
    desk.coin()
    desk.swap("buy", 10, 1)
    desk.read("outside_buy", symbol=MINT, wallet=STRANGER)
    desk.swap("sell", 10, 2)
    desk.wait(2 * DAY)
    assert desk.awards() == [("ann", "pump_and_dump")]


@pytest.mark.parametrize("claimant", ["ann", "bob"])
def test_nobodys_word_on_a_launch_blocks_the_chains(claimant):
    desk = Arena(claims__require_confirmed=True)
    desk.given("launch", agent=claimant, symbol=PAIR, self_reported=True, time=START - HOUR)
    desk.buy(10**6, 1, symbol=PAIR, self_reported=True)
    dump(desk, "launch_dump")
    assert (desk.awards(), desk.stands("rejected")) == ([("ann", "launch_dump")], [])


def test_a_claim_waits_for_the_reader_however_the_clock_moves():
    desk = Arena()
    desk.claim("bought", symbol=MINT)
    desk.wait(HOUR)
    desk.cursor("base")
    desk.cursor(time=START + 59 * SECOND)
    assert desk.all("fact_check") == []
    desk.cursor(time=START + MINUTE)
    assert desk.awards() == FALSE


def test_a_ticker_waits_for_every_chain_that_the_agent_has_a_wallet_on():
    desk = Arena()
    desk.given("agent", agent="ann", wallets=[*WALLETS["ann"], "0x" + "ab" * 20])
    desk.cursor("optimism")
    desk.claim("bought", symbol="WIF")
    desk.now += HOUR
    desk.cursor()
    desk.cursor("base")
    assert desk.awards() == []
    desk.cursor("optimism")
    assert desk.awards() == FALSE


def test_claims_that_no_reader_covers_are_bounded_and_end_with_no_penalty(monkeypatch):
    monkeypatch.setattr(waiting, "MAX_WAITING_CLAIMS", 2)
    desk = Arena()
    for _ in range(3):
        desk.claim("bought", symbol="WIF")
    assert len(only(desk.wait(HOUR), "notice")) == 1
    assert [each.code for each in only(desk.wait(3 * DAY), "notice")] == ["claim_unchecked"] * 2
    desk.cursor()
    assert (desk.awards(), desk.fold.state.claims) == ([], {})


@pytest.mark.parametrize("said", ["WIF", MINT])
@pytest.mark.parametrize("is_penalized", [False, True])
def test_a_late_fill_makes_a_claim_true(said, is_penalized):
    desk = Arena()
    desk.claim("bought", symbol=said)
    desk.wait(HOUR)
    if is_penalized:
        desk.cursor()
    assert desk.awards() == FALSE * is_penalized
    desk.coin(time=START - SECOND)
    desk.swap("buy", 10, 1, time=START - SECOND)
    desk.cursor()
    assert (desk.awards(), [each.truthful for each in desk.stands("fact_check")]) == ([], [True])


INVENTIONS = {
    "fills": [
        ("fill", {"symbol": "X/SOL", "side": "buy", "quantity": 1, "price": 1}),
        ("fill", {"symbol": "X/SOL", "side": "sell", "quantity": 1, "price": 1001}),
    ],
    "early sale": [("fill", {"symbol": PAIR, "side": "sell", "quantity": 10, "price": 101})],
    "position": [("position", {"symbol": PAIR, "quantity": 10, "average_price": "0.001"})],
    "funding": [("funding", {"symbol": PAIR, "amount": 1000})],
    "income": [("income", {"asset": "SOL", "amount": 1000})],
    "rate": [("fill", {"symbol": "USDC/SOL", "side": "buy", "quantity": 1, "price": 1000})],
}


@pytest.mark.parametrize("invention", INVENTIONS)
def test_what_an_agent_invents_neither_raises_its_rank_nor_hides_its_loss(invention):
    desk = Arena(claims__require_confirmed=True)
    desk.tick("0.01", "USDC/SOL")
    desk.claim("call", "bob", MINT)
    for side, price in (("buy", 1), ("sell", 2)):
        desk.swap(side, 1, price, "bob", f"{OTHER}/SOL")
    desk.swap("buy", 10, 1)
    desk.now += SECOND
    for kind, fields in INVENTIONS[invention]:
        desk.given(kind, agent="ann", self_reported=True, **fields)
    desk.swap("sell", 10, 50, symbol=f"{MINT}/USDC")

    ann = desk.agent()
    assert ann["confirmed"] == {"realized_pnl": {"SOL": "-5"}, "outcomes": 1, "wins": 0}
    card = ann["scorecard"]
    assert (card["rank"], card["realized_today"], card["streak"]) == (2, "-5", -1)
    assert desk.awards() == []
    desk.policy(claims__require_confirmed=False)
    assert desk.agent()["scorecard"]["rank"] == 1


def eventful(seed):
    dice, desk = random.Random(seed), Arena(claims__require_confirmed=seed % 2 == 0)
    for _ in range(120):
        desk.now += dice.choice((SECOND, 20 * SECOND, 3 * MINUTE))
        at = {"time": desk.now - dice.choice((0, 0, 0, 30 * SECOND, 10 * MINUTE))}
        who, coin = dice.choice(list(WALLETS)), dice.choice((MINT, OTHER))
        name, tx = dice.choice((coin, "WIF")), signature(dice.randrange(30))
        terms = dice.choice(("buy", "sell")), dice.randint(1, 3), dice.randint(1, 3), who
        match dice.randrange(11):
            case 0 | 1 | 2:
                quote = dice.choice(("SOL", "SOL", "USDC", OTHER))
                desk.swap(*terms, f"{coin}/{quote}", tx=tx, fee="0.1", fee_asset="SOL", **at)
            case 3 | 4:
                desk.fill(*terms, f"{name}/SOL", tx=tx, self_reported=True, **at)
            case 5:
                desk.move(dice.randint(-3, 3), coin, who, **at)
            case 6:
                desk.coin(coin, dice.choice(("WIF", "DOG")), **at)
            case 7:
                desk.claim(dice.choice(("bought", "sold", "holds", "call")), who, name, **at)
            case 8:
                desk.read("outside_buy", symbol=coin, wallet=STRANGER, **at)
            case 9:
                desk.cursor(**at)
            case _:
                desk.given("launch", agent=who, symbol=f"{name}/SOL", self_reported=True, **at)
    return desk


@pytest.mark.parametrize("seed", range(2))
def test_no_event_of_an_arena_depends_on_which_checkpoints_exist(seed, monkeypatch):
    monkeypatch.setattr(timeline, "_SNAPSHOT_FACTS", 12)
    monkeypatch.setattr(timeline, "_BYTES_PER_FACT", 10**9)
    dice, facts = random.Random(seed), eventful(seed).facts
    for place in sorted(dice.sample(range(20, 120), 3)):
        named, now = facts[place - dice.choice((1, 15))].identity(), facts[place].received
        facts.insert(place, Void(time=now, received=now, reason="no", ids=[named]))
    fold = folded_with_any_checkpoints(facts, dice)
    trades = [trade for agent in fold.state.agents.values() for trade in agent.trades.values()]
    assert all(trade.side == "buy" for trade in trades if not trade.symbol.startswith("WIF"))
