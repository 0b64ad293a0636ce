"""Mistakes are taken back on a serving desk, on either log."""

import json
from contextlib import closing

import pytest

from hotstove.app.runtime.logs import open_log
from hotstove.app.settings import Settings
from hotstove.schemas import codec
from hotstove.schemas.clock import now
from hotstove.schemas.market import Heartbeat
from hotstove.schemas.times import DAY, MINUTE, from_iso, to_iso
from support.cli import eventually
from support.server import serving

DESK = "/v1/desks/default"


def fill(id, minute, side, price, **fields):
    said = {"symbol": "BTC/USDT", "side": side, "quantity": 1, "price": price, "agent": "ann"}
    return {"kind": "fill", "id": id, "time": f"2024-06-03T14:{minute:02}:00Z", **said, **fields}


@pytest.mark.parametrize("log", ["embedded", "kafka"])
def test_a_fill_an_import_and_a_clock_are_taken_back(log, tmp_path, request):
    where = {}
    if log == "kafka":
        kafka, prefix = map(request.getfixturevalue, ("kafka", "topic_prefix"))
        where = {"kafka": kafka, "kafka_prefix": prefix, "kafka_partitions": 1}
    with serving(tmp_path, heartbeat_s=1, **where) as server:
        cli, owner = server.cli, server.http
        ann, bob = (server.client(server.issue(agent=name)) for name in ("ann", "bob"))

        def rows(sql):
            answer = owner.post("/v1/query", json={"sql": sql})
            assert answer.status_code == 200, answer.text
            return [list(row.values()) for row in answer.json()]

        def seen(client):
            lines = client.get(f"{DESK}/events?follow=false&kind=correction").text.splitlines()
            return [json.loads(line[5:]) for line in lines if line.startswith("data:")]

        def dashboard(panel, **asked):
            return owner.get(f"{DESK}/dashboard/{panel}", params=asked).json()

        # A mistyped price.
        ann.post(f"{DESK}/facts", json=[fill("in", 0, "buy", 100), fill("out", 5, "sell", 11)])
        then = {"position": dashboard("moment")["position"], "until": "2024-06-04T00:00:00Z"}
        mistake = {"ids": ["out"], "reason": "a typo"}
        assert ann.post(f"{DESK}/void", json=mistake).status_code == 403
        as_fact = {"kind": "void", "time": to_iso(now()), **mistake}
        assert ann.post(f"{DESK}/facts", json=[as_fact]).status_code == 403
        assert owner.post(f"{DESK}/void", json={**mistake, "ids": ["uot"]}).status_code == 404
        receipt = owner.post(f"{DESK}/void", json=mistake).json()
        assert (receipt["voided"], receipt["outcomes_withdrawn"]) == (1, 1)
        [told] = ann.get(f"{DESK}/decisions/out").json()["voids"]
        assert (told["void"]["reason"], told["facts"][0]["price"]) == ("a typo", "11")
        assert bob.get(f"{DESK}/decisions/out").status_code == 403
        assert ann.post(f"{DESK}/facts", json=[fill("out", 5, "sell", 110)]).json()["appended"] == 1
        assert [id for each in seen(ann) for id in each["outcomes"]] == ["trade-in"]
        assert [id for each in seen(bob) for id in each["outcomes"]] == []
        assert rows("SELECT toInt32(pnl) FROM outcomes") == [[10]]
        assert rows("SELECT toInt32(price) FROM fills ORDER BY time") == [[100], [110]]
        assert rows("SELECT id, reason FROM voided_facts") == [["out", "a typo"]]
        assert dashboard("equity", **then)["currencies"]["USDT"]["with_veto"][-1][1] == "-89"
        assert len(dashboard("market", symbol="BTC/USDT", **then)["fills"]) == 2
        then["position"] += 2
        assert dashboard("equity", **then)["currencies"]["USDT"]["with_veto"][-1][1] == "10"
        assert 'by owner: "a typo"' in cli.run("explain", "in").stdout

        # A whole import, one of whose fills a feed has confirmed.
        future = {"symbol": "/ESM25", "tx": "0xA"}
        history = [fill("a", 10, "buy", 50, **future), fill("b", 11, "sell", 52, **future)]
        name = cli.ingest([*history, fill("c", 12, "buy", 1)])["import"]
        terms = {"kind": "instrument", "time": "2024-06-03T15:00:00Z", "symbol": "/ESM25"}
        owner.post(f"{DESK}/facts", json=[{**terms, "multiplier": 50, "currency": "USD"}])
        ann.post(f"{DESK}/facts", json=[fill("mine", 10, "buy", 50, symbol="/ESM25", tx="0xa")])
        assert rows("SELECT id FROM fills WHERE symbol = '/ESM25' ORDER BY id") == [["a"], ["b"]]
        assert rows("SELECT count() FROM rejections") == [[0]]
        assert cli.json("void", "--import", name, "--reason", "wrong file")["ids"] == [
            "a",
            "b",
            "c",
        ]
        assert rows("SELECT id FROM fills ORDER BY id") == [["in"], ["mine"], ["out"]]

        # A clock that an older writer has left a day ahead.
        assert ann.post(f"{DESK}/check", json={"symbol": "BTC/USDT", "side": "buy"}).is_success
        ahead = Heartbeat(time=now() + DAY, received=now() + DAY)
        with closing(open_log(Settings(data=cli.data, **where))) as raw:
            raw.append("default", [codec.encode(ahead)])
        eventually(lambda: "hotstove void --ahead" in server.process.output.read_text())
        assert (
            owner.post(f"{DESK}/void", json={"ahead": True, "reason": "NTP"}).json()["voided"] == 1
        )
        clock = from_iso(owner.get(f"{DESK}/state").json()["time"])
        assert clock < now() + MINUTE
        eventually(lambda: from_iso(owner.get(f"{DESK}/state").json()["time"]) > clock)

    replayed, exported = cli.json("replay", "--verify"), cli.run("export").stdout
    assert replayed["verified"]
    if log == "embedded":
        cli.run("ingest", "-", "--desk", "copy", stdin=exported)
        assert cli.json("state", "--desk", "copy")["digest"] == replayed["digest"]
        damaged = exported[: exported.rindex('{"kind": "void"')]
        refusal = cli.run("ingest", "-", "--desk", "other", stdin=damaged, exits=2).stderr
        assert "standard input, line" in refusal and "ahead of the present" in refusal
