"""The equity of both runs follows a void, and stays as it was before it."""

from contextlib import closing

from hotstove.analysis.runs import WITHOUT_VETO
from hotstove.processors.fold import Fold
from hotstove.sinks.clickhouse.equity import rows_of
from hotstove.sinks.clickhouse.store import ClickHouse
from support.desk import MINUTE, Desk


def test_both_equity_curves_leave_out_a_voided_trade_from_its_void_on(tmp_path):
    desk = Desk()
    for _ in range(6):
        desk.now += MINUTE
        desk.trade(90, regime=[1.0, 0.0])
    taken = sum(outcome.refused_by is None for outcome in desk.all("outcome"))
    assert 0 < taken < 6
    before = len(desk.facts)
    desk.given("void", reason="a test order", ids=desk.all("outcome")[0].fills)

    entries = list(enumerate(desk.facts, 1))
    unvetoed = Fold("test", pinned=WITHOUT_VETO).over(entries)
    rows = list(rows_of(event for _, _, events in unvetoed for event in events))
    with closing(ClickHouse(tmp_path)) as audit:
        audit.write([("test", *entry) for entry in entries], desk.events)
        audit.write_unvetoed("test", rows, before + 1, None)
        for position, gone in ((before, 0), (before + 1, 1)):
            with_veto, without_veto, *_ = audit.compare_runs("test", position)
            assert with_veto["USDT"].net_pnl == -10 * (taken - gone)
            assert without_veto["USDT"].net_pnl == -10 * (6 - gone)
