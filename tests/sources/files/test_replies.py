"""Saved replies to `getTransaction`, of a simulated Solana."""

import json
import sys

import pytest

from hotstove.schemas.errors import Unavailable
from hotstove.sources.files.options import Options
from hotstove.sources.files.staging import stage_files
from support.desk import only
from support.files import booked
from support.solana_node import Ledger, address

ANN, EVE, FROG = map(address, ("ann", "eve", "frog"))
AGENT = {"kind": "agent", "time": "2024-01-01T00:00:00Z", "agent": "ann", "wallets": [ANN]}


@pytest.fixture
def results():
    ledger = Ledger()
    ledger.swap(ANN, FROG, 1000, -1, creates=[FROG])
    ledger.swap(EVE, FROG, 10, -1)
    ledger.swap(ANN, FROG, -1000, 2)
    for result in ledger.results:
        result["blockTime"] = ledger.second  # Only their slots tell their order.
    return ledger.results


def replies(results):
    return [{"jsonrpc": "2.0", "result": result, "id": 1} for result in results]


def test_every_way_of_saving_them_gives_the_same_facts(folder, results):
    forms = [
        json.dumps(results),
        json.dumps(replies(results)[::-1], indent=2).replace("\n", "\r\n").encode("utf-16"),
        "\n".join(map(json.dumps, replies(results * 2))),
        "".join(json.dumps(each, indent=1) for each in results),
        json.dumps(json.loads(json.dumps(results), parse_int=str)),
    ]
    first, *others = (folder.read(form, "saved.jsonl").facts for form in forms)
    assert [(fill.agent, fill.side) for fill in only(first, "fill")] == [
        *((ANN, "buy"), (EVE, "buy"), (ANN, "sell"))
    ]
    assert others == [first] * 4


def test_wallets_come_from_agent_facts_or_the_desk_or_the_fee_payer(folder, results):
    for name, result in zip("cba", results, strict=True):
        folder.write(f"saved/{name}.json", json.dumps(result))
    saved, agents = folder.path / "saved", folder.write("z.jsonl", json.dumps(AGENT))

    def read(*paths, agent=None, desk=dict):
        with stage_files(paths, Options(agent=agent), wallets=desk) as staged:
            return list(staged), staged.warnings

    facts, [warning] = read(saved, agents)
    assert "b.json: line 1: no agent's wallet takes part" in warning
    assert [event.rule for event in booked(facts).all("reputation")] == ["launch_dump"]
    for agent in (None, "ann"):
        known = read(saved, agent=agent, desk=lambda: {ANN: "ann"})[0]
        assert [fact.id for fact in known] == [fact.id for fact in facts[1:]]
    fills = only(read(saved, agents, agent="bob")[0], "fill")
    assert [fill.agent for fill in fills] == ["ann", "bob", "ann"]


def test_a_reply_with_no_transaction_is_no_error(folder):
    read = folder.read('{"jsonrpc": "2.0", "result": null, "id": 1}', "tx.json")
    assert not read.facts and "did not have the transaction" in read.warnings
    read = folder.read('{"jsonrpc": "2.0", "error": {"message": "too new"}}', "tx.json")
    assert not read.facts and "too new" in read.warnings


def test_a_damaged_reply_is_refused_with_its_line(folder, results):
    good, meta = json.dumps(results[0]), results[1]["meta"]
    for second, cause in [
        (json.dumps(results[1])[:-9], "not valid JSON"),
        (json.dumps(results[1] | {"blockTime": None}), "blockTime"),
        (json.dumps(results[1] | {"transaction": ["AQID", "base64"]}), "json or jsonParsed"),
        (json.dumps(results[1] | {"meta": meta | {"preBalances": [1]}}), "do not fit together"),
        ("7", "no reply"),
        ("[", "never closed"),
    ]:
        refusal = folder.refusal(f"{good}\n{second}", "tx.json")
        assert "line 2" in refusal and cause in refusal


def test_it_names_the_extra_that_it_needs(folder, results, monkeypatch):
    monkeypatch.setitem(sys.modules, "hotstove.sources.chain.solana.history", None)
    with pytest.raises(Unavailable, match=r"hotstove\[chain\]"):
        folder.read(json.dumps(results), "tx.json")
