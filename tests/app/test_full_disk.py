"""A full disk. A limit on the size of files stands in for it."""

import errno
import resource
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from hotstove.app.runtime import ownership
from hotstove.app.server.tokens import Tokens, named_caller
from hotstove.app.settings import Settings
from hotstove.schemas import codec
from hotstove.schemas.jsonl import to_fact
from hotstove.streams.replay import replay
from hotstove.streams.sqlite import SqliteLog
from hotstove_client import Client
from support.api import TIME, fill, ok, refused, signal
from support.cli import eventually
from support.model_server import ModelServer, decides
from support.server import serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it takes Linux's prlimit")


@contextmanager
def no_writes(*pids):
    def limit(size_bytes):
        for pid in pids:
            if Path(f"/proc/{pid or 'self'}").exists():
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (size_bytes, -1))

    limit(0)
    try:
        yield
    finally:
        limit(resource.RLIM_INFINITY)


def family(pid):
    listed = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(int(child) for file in listed for child in file.read_text().split())]


def test_a_server_refuses_writes_answers_reads_and_recovers(tmp_path):
    with serving(tmp_path, fresh=True) as server:
        http, desk, pid = server.http, "/v1/desks/default", server.process.pid
        count = {"sql": "SELECT toInt32(count()) AS fills FROM fills"}
        ok(http.post(f"{desk}/facts", json=fill(id="before")))
        ok(http.post("/v1/query", json=count))
        with no_writes(*family(pid)):
            # Another process still has room, so the fold and the read models have to write too.
            with SqliteLog(server.cli.data / "log.sqlite") as log:
                log.append("default", [codec.encode(to_fact(fill(id="beside", received=TIME)))])
            for path, body in [("check", signal()), ("facts", fill(id="during")), ("halt", {})]:
                answer = http.post(f"{desk}/{path}", json=body)
                assert "disk is not full" in refused(answer, 503)
                assert answer.headers["Retry-After"] == "1"
            assert str(tmp_path) not in refused(http.get("/readyz"), 503)
            assert "hotstove_log_up 0.0" in http.get("/metrics").text
            ok(http.get("/healthz"))
            ok(http.get(f"{desk}/state"))
        eventually(lambda: http.get("/readyz").is_success)
        assert ok(http.post(f"{desk}/facts", json=fill(id="during")))["appended"] == 1
        eventually(lambda: 'lag_records{stage="fold"} 0.0' in http.get("/metrics").text)
        assert ok(http.post("/v1/query", json=count)) == [{"fills": 3}]
        with SqliteLog(server.cli.data / "log.sqlite") as log:
            replayed = replay(log, "default", verify=True)
        assert replayed.verified
        assert replayed.digest == ok(http.get(f"{desk}/state"))["digest"]
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert "Traceback" not in server.process.output.read_text()


def test_an_exit_under_review_does_not_wait_for_a_verdict_that_cannot_be_written(tmp_path):
    gated = {"kind": "policy", "time": TIME, "set": {"advisor.gate_sell": True}}
    with (
        ModelServer(lambda _: is_full.wait(60) and decides("hold")) as model,
        serving(tmp_path, fresh=True, llm_url=model.url, llm_model="scripted") as server,
        ThreadPoolExecutor() as pool,
    ):
        is_full, desk = threading.Event(), "/v1/desks/default"
        ok(server.http.post(f"{desk}/facts", json=[gated, fill()]))
        leaving = signal(side="sell", intent="exit", time=None)
        answer = pool.submit(server.http.post, f"{desk}/check", json=leaving)
        eventually(lambda: model.requests)
        with no_writes(*family(server.process.pid)):
            is_full.set()
            assert "disk is not full" in refused(answer.result(), 503)


def test_a_fill_that_the_outbox_cannot_take_is_sent_and_counts_once(server, tmp_path):
    options = {"url": server.url, "token": server.token, "desk": "full-outbox"}
    with Client("alice", **options, outbox=tmp_path / "outbox") as client:

        def held():
            state = ok(server.http.get("/v1/desks/full-outbox/state"))
            return state["agents"]["alice"]["positions"]["BTC/USDT"]["quantity"]

        bought = {"agent": "alice", "symbol": "BTC/USDT", "side": "buy", "quantity": 3}
        client.report({"kind": "fill", **bought, "price": 100}, deliver=False)
        client.report({"kind": "fill", **bought, "price": -1}, deliver=False)
        with pytest.raises(UnicodeError):
            client.turn("an id that blocks nothing", id="\ud83d")
        with no_writes(0):
            receipt = client.fill("BTC/USDT", "sell", 1, 100)
            entry, leaving = (client.check("BTC/USDT", "sell", intent=i) for i in (None, "exit"))
        assert (receipt.acknowledged, entry.allowed, leaving.allowed) == (False, False, True)
        assert (client.waiting(), held()) == (3, "2")
        client.flush()
        assert (client.waiting(), held()) == (0, "2")


def test_a_token_can_be_checked_and_revoked_and_none_is_half_issued(tmp_path):
    tokens, alice = Tokens(Settings(data=tmp_path, token="o")), named_caller("agent", "alice", "d")
    token, _ = tokens.issue(alice, now=0)
    with no_writes(0):
        with pytest.raises(OSError, match="too large"):
            tokens.issue(alice, now=0)
        assert tokens.caller(token) == alice
        tokens.revoke("alice", "d")
    assert list((tmp_path / "tokens").iterdir()) == []


def test_a_store_that_could_not_be_claimed_is_free_for_the_next_try(tmp_path, monkeypatch):
    def no_room(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with closing(ownership.Ownership(tmp_path, "store", None)) as owned:
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(ownership, "TemporaryDirectory", no_room)
            owned.claim()
        assert owned.claim()
