"""The real HTTP client, against a server that behaves as ClickHouse Cloud may."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from hotstove.app.runtime.heavy_reads import run_query
from hotstove.app.runtime.pipeline import open_pipeline
from hotstove.app.settings import Settings
from hotstove.schemas.errors import BadInput, Unavailable
from hotstove.schemas.kinds import DERIVED
from hotstove.sinks.clickhouse import server as connection
from hotstove.sinks.clickhouse.answers import Limits
from hotstove.sinks.clickhouse.store import ClickHouse
from support.cli import eventually
from support.clickhouse_server import ClickHouseServer, failure, login_of
from support.fillers import DESKS, PARTITIONS, Books
from support.qdrant_server import QdrantServer
from support.queries import LIMITS, rows
from support.samples import AWKWARD, every_derived
from support.simulated import History

pytestmark = pytest.mark.filterwarnings("ignore:Local mode")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its database is made by two first starts at once, and a replica that is behind."""
    with ClickHouseServer(tmp_path_factory.mktemp("server"), prefix="/behind/proxy") as server:
        with pytest.raises(Unavailable, match="once this version has filled the database"):
            ClickHouse(server.login("readonly1"))
        behind = [failure(517, "Metadata on replica is not up to date. (CANNOT_ASSIGN_ALTER)")]
        server.before = lambda _, sql: sql.startswith("ALTER") and behind and behind.pop()
        with ThreadPoolExecutor() as pool:
            for store in pool.map(ClickHouse, [server.login()] * 2):
                store.close()
        assert not behind
        yield server


def answer(pipeline, sql):
    blocks = pipeline.ready_for(sql).stream(run_query, sql, LIMITS, iter)
    return [tuple(row) for block in blocks for row in block.rows]


@pytest.mark.parametrize(
    ("url", "wanted"),
    [
        ("https://ann:p@127.0.0.1", (8443, "", "")),
        ("https://127.0.0.1:443/books/", (443, "", "books")),
        ("http://127.0.0.1/a/b/books", (8123, "a/b", "books")),
    ],
)
def test_a_url_leads_where_it_says(url, wanted):
    database, options = connection.address_of(url)
    assert (options["port"], options["proxy_path"], database) == wanted


def test_a_desk_is_filled_corrected_read_and_rebuilt(server, tmp_path):
    history = History().bars(120).burned().trade("vetoed", -7)
    pnl = "SELECT toInt32(sum(pnl)) FROM outcomes WHERE NOT shadow"
    with QdrantServer() as qdrant:
        settings = Settings(data=tmp_path, clickhouse_url=server.login(), qdrant_url=qdrant.url)
        with open_pipeline(settings) as pipeline:
            pipeline.submit("d", history.facts)
            assert answer(pipeline, pnl) == [(-37,)]
            history.add("void", reason="a test order", ids=["loss-0-in", "loss-0-out"])
            position = len(history.facts) - 1
            pipeline.submit("d", history.facts[-1:])

            for step in (pipeline.fill_read_models, pipeline.rebuild):
                step()
                assert answer(pipeline, pnl) == [(-27,)]
                assert answer(pipeline, "SELECT count() FROM ticks") == [(120,)]
                assert answer(pipeline, "SELECT toInt32(realized_pnl) FROM leaderboard") == [(-27,)]
                assert pipeline.audit.fold_unvetoed("d", position) == 0
                runs = pipeline.audit.call(ClickHouse.compare_runs, "d", position - 1)
                assert [run["USDT"].net_pnl for run in runs[:2]] == [-30, -37]

    # An analyst has a login that only reads, and no log.
    for user in ("readonly1", "readonly2", "ungranted"):
        settings = Settings(data=tmp_path / user, clickhouse_url=server.login(user))
        with open_pipeline(settings) as pipeline:
            assert answer(pipeline, pnl) == [(-27,)]
            assert answer(pipeline, "SELECT agent FROM accounts") == [("bot",)]
            with pytest.raises(Unavailable, match="may only read"):
                pipeline.audit.fill_step()


def test_a_rebuild_beside_a_filler_leaves_no_gap_even_if_it_is_cut_short(server, tmp_path):
    history, desk = History().bars(120).burned().trade("vetoed", -7), "it's 100% {d:Int8}\\"
    position = len(history.facts) - 1

    def empty_first(_, sql):
        if sql.startswith("INSERT INTO `stored_progress`"):
            server.before = lambda *_: None
            other.reset()

    server.query("TRUNCATE TABLE books.stored_progress")  # The other tests' desks are not ours.
    settings = Settings(data=tmp_path, clickhouse_url=server.login())
    with open_pipeline(settings) as filler, closing(ClickHouse(server.login())) as other:
        filler.submit(desk, history.facts)
        filler.audited(desk).fold_unvetoed(desk, position)
        filler.submit(desk, history.bars(1).facts[-1:])
        server.before = empty_first

        assert answer(filler, "SELECT count() FROM ticks") == [(121,)]
        filler.audit.fold_unvetoed(desk, position)
        runs = other.compare_runs(desk, position)
        assert [run["USDT"].net_pnl for run in runs[:2]] == [-30, -37]


def test_a_process_that_opens_the_store_during_a_rebuild_breaks_nothing(server):
    def open_another(_, sql):
        if sql.startswith("DROP TABLE IF EXISTS stored_progress"):
            server.before = lambda *_: None
            ClickHouse(server.login()).close()

    tables = "SELECT name FROM system.tables WHERE database = 'books' ORDER BY name"
    with closing(ClickHouse(server.login())) as store:
        before, server.before = server.query(tables), open_another
        store.reset()
    assert server.query(tables) == before


def test_every_event_comes_back_exactly_and_once(server):
    derived = every_derived(desk=AWKWARD, position=100)
    with closing(ClickHouse(server.login())) as audit:
        audit.write(derived=derived[:5])
        audit.write(derived=derived)
        assert audit.events(AWKWARD, DERIVED) == derived
        (empty,) = audit.query("SELECT symbol, price FROM ticks WHERE 0", LIMITS)
        assert list(empty.columns) == ["symbol", "price"]


@pytest.mark.parametrize("user", ["writer", "readonly1"])
def test_a_query_ends_at_its_limit_or_when_cancelled_whatever_the_login(server, user):
    endless = "SELECT count() FROM system.numbers"
    with closing(ClickHouse(server.login(user))) as audit:
        with pytest.raises(BadInput, match=r"0\.2 s.*HOTSTOVE_QUERY_TIMEOUT_S"):
            list(audit.query(endless, Limits(0.2, 100)))
        soon = time.monotonic() + 0.2
        with pytest.raises(BadInput, match="cancelled"):
            list(audit.query(endless, LIMITS, cancelled=lambda: time.monotonic() > soon))
        with pytest.raises(BadInput, match="readonly"):
            rows(audit, "SELECT 1 SETTINGS max_memory_usage = 1000000000000")
        assert rows(audit, "SELECT count() FROM system.processes") == [(1,)]


def test_a_writer_that_may_not_wait_for_its_inserts_is_refused(server):
    with pytest.raises(Unavailable, match="held to wait_for_async_insert = 0"):
        ClickHouse(server.login("held"))


def test_fillers_share_the_partitions_and_take_over_from_one_that_fails(
    server, kafka, topic_prefix, tmp_path
):
    def fill(*pipelines):
        for pipeline in pipelines:
            for model in pipeline.read_models:
                model.fill_step()

    def shares_are(size, *pipelines):
        fill(*pipelines)
        return all(len(m._own.partitions) == size for p in pipelines for m in p.read_models)

    def without_bob(request, sql):
        is_last = sql.startswith("INSERT INTO `stored_progress`")
        return is_last and login_of(request)[1] == "bob" and failure(241, "No memory is left")

    server.query("TRUNCATE TABLE books.stored_progress")  # The other tests' desks are not ours.
    where = {"kafka": kafka, "kafka_prefix": topic_prefix, "kafka_partitions": PARTITIONS}
    with QdrantServer() as qdrant, ExitStack() as opened:
        where |= {"data": tmp_path, "qdrant_url": qdrant.url}
        ann, bob = (
            opened.enter_context(open_pipeline(Settings(clickhouse_url=login, **where)))
            for login in (server.login(password="ann"), server.login(password="bob"))
        )
        books = Books(ann, server, qdrant)
        server.before = books.note
        eventually(lambda: shares_are(PARTITIONS // 2, ann, bob))
        books.add_round()
        fill(ann, bob)
        assert books.shares().keys() == {"ann", "bob"}

        # Ann is asked for every desk, so nothing is left for the next steps.
        books.add_round()
        ann.audited()
        fill(ann, bob)
        assert books.shares() == {"ann": len(DESKS)}

        books.add_round()
        server.before = without_bob
        with pytest.raises(Unavailable, match="No memory"):
            fill(bob)
        assert bob.audit.lag() > 0
        bob.knowledge.close()
        eventually(lambda: shares_are(PARTITIONS, ann))
        books.check()
