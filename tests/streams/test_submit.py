"""A fact counts once, however it arrives."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from hotstove.schemas import codec, ids
from hotstove.schemas.errors import BadFact
from hotstove.schemas.market import Tick
from hotstove.schemas.trading import Fill
from hotstove.streams.repository import DeskRepository
from hotstove.streams.submit import submit
from support.logs import desk_now, raw
from support.traffic import MINUTE, RECEIVED, START, SYMBOL

FILL = Fill(
    time=START, agent="ann", symbol=SYMBOL, side="buy", quantity=Decimal(1), price=Decimal(100)
)


def held(log):
    return desk_now(log).state.agents["ann"].holding(SYMBOL)


def stored_as(suffix, self_reported):
    fill = FILL.model_copy(update={"self_reported": self_reported, "received": RECEIVED})
    return fill.model_copy(update={"id": ids.content_id("fill", fill.content_hash()) + suffix})


@pytest.mark.parametrize("self_reported", [False, True])
@pytest.mark.parametrize("suffix", ["", "-1"])
def test_a_fill_with_no_id_is_found_under_each_spelling(sqlite_log, suffix, self_reported):
    stored = stored_as(suffix, self_reported)
    sqlite_log.append("a", [codec.encode(stored)])
    receipt = submit(DeskRepository(sqlite_log), "a", [FILL, FILL])
    assert (receipt.appended, receipt.duplicates, receipt.ids[0]) == (1, 1, stored.id)
    assert held(sqlite_log) == 2


def test_of_many_processes_with_one_fill_only_one_says_that_it_appended_it(log, reopen):
    repositories = [DeskRepository(reopen(log)) for _ in range(4)]
    for minute in range(5):
        fill = FILL.model_copy(update={"time": START + minute * MINUTE})
        with ThreadPoolExecutor(4) as pool:
            receipts = list(pool.map(submit, repositories, "aaaa", [[fill]] * 4))
        assert sorted((r.appended, r.duplicates) for r in receipts) == [(0, 1)] * 3 + [(1, 0)]
    assert held(log) == 5


def test_a_late_bar_is_looked_up_in_the_log(sqlite_log):
    desks = DeskRepository(sqlite_log)
    bars = [
        Tick(time=START + minute * MINUTE, symbol=SYMBOL, price=100, interval_s=60)
        for minute in range(4500)
    ]
    submit(desks, "a", bars[:10] + bars[11:])
    receipt = submit(desks, "a", [bars[9], bars[10], bars[3000], bars[4400]])
    assert (receipt.appended, receipt.duplicates) == (1, 3)
    assert submit(desks, "a", [bars[10]]).duplicates == 1


def test_one_fact_that_cannot_be_stored_appends_none(sqlite_log):
    huge = FILL.model_copy(update={"tx": "x" * 300_000})
    with pytest.raises(BadFact) as refusal:
        submit(DeskRepository(sqlite_log), "a", [FILL, huge])
    assert refusal.value.index == 1
    assert raw(sqlite_log, "facts", "a") == []
