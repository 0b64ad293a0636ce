"""Voids and late facts on a log, with its checkpoints."""

import pytest

from hotstove.processors.corrections import debt
from hotstove.schemas import codec
from hotstove.schemas.clock import GuardedClock, now
from hotstove.schemas.corrections import Void
from hotstove.schemas.errors import BadFact
from hotstove.schemas.market import Heartbeat, Tick
from hotstove.schemas.times import DAY, MINUTE, SECOND
from hotstove.schemas.trading import Fill
from hotstove.streams import runner
from hotstove.streams import submit as submitting
from hotstove.streams.checkpoints import read_manifest
from hotstove.streams.past import LogPast
from hotstove.streams.replay import replay
from hotstove.streams.repository import DeskRepository
from hotstove.streams.submit import submit
from hotstove.streams.worker import Worker
from support.desk import BTC, START


def bars(first, last):
    times = range(START + first * MINUTE, START + last * MINUTE, MINUTE)
    return [Tick(time=time, symbol=BTC, price=100, interval_s=60) for time in times]


def fill(minute, side="buy", price=100, **fields):
    fields |= {"agent": "ann", "symbol": BTC, "side": side, "quantity": 1, "price": price}
    return Fill(time=START + minute * MINUTE, **fields)


def void(**fields):
    return Void(time=now(), reason="a mistake", **fields)


def written(log, *batches):
    """Each batch comes through a process of its own, which knows only the log."""
    for batch in batches:
        desks = DeskRepository(log)
        receipt = submit(desks, "a", batch)
        Worker(desks).catch_up(log.partition_of("a"))
    return receipt


@pytest.fixture(autouse=True)
def _many_checkpoints(monkeypatch):
    monkeypatch.setattr(runner, "CHECKPOINT_WORK", 100)


def test_a_late_fill_is_folded_from_a_near_checkpoint_and_replay_agrees(log, monkeypatch):
    written(log, bars(0, 200), bars(200, 400), [fill(401, "sell", 110)], bars(402, 600))
    starts, entries = [], LogPast.entries
    monkeypatch.setattr(LogPast, "entries", lambda s, a, *r: starts.append(a) or entries(s, a, *r))
    receipt = written(log, [fill(400)])
    assert [event.pnl for event in receipt.events if event.kind == "outcome"] == [10]
    assert min(starts) == 399
    assert replay(log, "a", verify=True).verified


def test_what_was_voided_can_be_sent_again_but_for_the_same_delivery(sqlite_log):
    sent = [*bars(0, 150), fill(150, id="x")]
    first = [fact.model_copy(update={"received": START + DAY}) for fact in sent]
    written(sqlite_log, first, bars(151, 300), [void(imported=START + DAY)])
    assert written(sqlite_log, first).duplicates == 151
    assert written(sqlite_log, sent).appended == 151
    assert written(sqlite_log, sent).duplicates == 151
    assert written(sqlite_log, [void(ids=["x"]), fill(150, price=99, id="x")]).appended == 2
    assert DeskRepository(sqlite_log).load("a").state.agents["ann"].trades[BTC].cost == 99
    assert replay(sqlite_log, "a", verify=True).verified


def test_the_past_can_be_seen_on_both_sides_of_a_clock_that_was_taken_back(sqlite_log):
    ahead = Heartbeat(time=now() + DAY, received=now() + DAY)
    with pytest.raises(BadFact, match="ahead of the present"):
        written(sqlite_log, [ahead])
    written(sqlite_log, bars(0, 200))
    sqlite_log.append("a", [codec.encode(ahead)])
    for later in ([*bars(200, 400), void(after=now() + MINUTE)], bars(400, 600), bars(600, 800)):
        written(sqlite_log, later)
        for minute in (100, 399):
            at = START + minute * MINUTE
            assert DeskRepository(sqlite_log).load("a", at).state.clock == at
    assert DeskRepository(sqlite_log).load("a", START + 450 * MINUTE).position == 452


def test_a_writer_closes_its_batch_and_an_agent_cannot_keep_a_desk_restating(
    sqlite_log, monkeypatch
):
    monkeypatch.setattr(debt, "ALLOWANCE_FACTS", 100)
    monkeypatch.setattr(debt, "_REPAID_FACTS_PER_S", 1)
    monkeypatch.setattr(submitting, "AGENT_REACH_FACTS", 500)
    desks = DeskRepository(sqlite_log)
    submit(desks, "a", [fill(0), *bars(0, 600), fill(700)])
    with pytest.raises(BadFact, match="have the owner send it"):
        submit(desks, "a", [fill(1)], sender="agent")

    def held_after(facts, sender):
        submit(desks, "a", facts, sender=sender)
        with desks.get("a") as desk:
            return desk.state.amendments.held, desk.state.agents["ann"].holding(BTC)

    assert held_after([fill(minute) for minute in range(610, 630)], "agent") == (0, 22)
    assert held_after([fill(640)], "agent") == (1, 22)
    assert held_after([fill(641)], "owner") == (0, 24)


def test_a_leap_of_the_system_clock_is_believed_only_once_it_has_lasted(caplog):
    steady, error = [0], [0]
    clock = GuardedClock(lambda: START + steady[0] + error[0], lambda: steady[0])
    seen = []
    for steady[0], error[0] in [(1, DAY), (6 * SECOND, 0), (MINUTE, DAY), (6 * MINUTE, DAY)]:
        seen.append(clock.now() - START - steady[0])
    assert seen == [0, 0, 0, DAY]
    assert caplog.text.count("leapt ahead") == 2


def test_a_void_by_id_decodes_only_the_facts_that_it_may_name(log):
    beats = [Heartbeat(time=START + second * SECOND) for second in range(50)]
    written(log, beats, [fill(1, id="slip"), fill(2, id="kept")], bars(3, 9))
    nameless = fill(10, received=now())  # as another program may write it
    (last,) = log.append("a", [codec.encode(nameless)])

    def candidates(*ids):
        return [f.identity() for _, f in LogPast(log, "a").candidates(void(ids=ids), last + 1)]

    assert candidates("slip") == ["slip"]
    assert candidates(nameless.identity()) == ["slip", "kept", nameless.identity()]
    private = DeskRepository(log).load("a")
    private.leave_log()
    private.advance([(last + 1, fill(11, id="own", received=now()))])
    found = private.fold.past.candidates(void(ids=["slip"]), last + 2)
    assert [fact.identity() for _, fact in found] == ["slip", "own"]
    written(log, [void(ids=["slip", nameless.identity()])])
    with DeskRepository(log).get("a") as desk:
        assert [trade.quantity for trade in desk.state.agents["ann"].trades.values()] == [1]


def test_a_checkpoint_follows_a_void_so_that_no_restart_reads_the_log_for_it(log):
    written(log, bars(0, 300), [fill(300, id="slip")])
    desks, partition = DeskRepository(log), log.partition_of("a")
    submit(desks, "a", [void(ids=["slip"])])
    folding = runner.Runner(desks, partition)
    for page in log.pages(("facts", partition), folding.end):
        folding.fold(page)
    assert read_manifest(log, partition).facts_end == log.end(("facts", partition))
