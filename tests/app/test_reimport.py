"""A second import of the same trades, through the command itself."""

import json

import pytest

from hotstove.app.cli import _dispatch
from hotstove.schemas.errors import BadInput

TRADES = """time,symbol,side,quantity,price,fee,realized profit
2025-05-01 10:00:07,ETHUSDT,sell,1,110,0,10
2025-05-01 11:20:00,ETHUSDT,buy,2,100,0,0
2025-05-01 12:45:00,ETHUSDT,sell,2,103,0,6
"""
WITH_IDS = """time,symbol,direction,quantity,price,fee,trade id,leverage
2025-05-01 10:00:00,ETHUSDT,Open Long,1,100,0.1,12.0,5
2025-05-01 11:00:00,ETHUSDT,Close Long,1,110,0.1,13.0,5
"""
# What release 780b534 made of WITH_IDS.
RELEASED = [
    {"time": "2025-05-01T10:00:00Z", "id": "fill-27f5a55f3e74dd4d", "side": "buy", "tx": "12.0"}
    | {"price": "100"},
    {"time": "2025-05-01T11:00:00Z", "id": "fill-447eec41e2187d73", "side": "sell", "tx": "13.0"}
    | {"price": "110"},
]


@pytest.fixture
def ingest(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *flags, name="trades.csv"):
        (tmp_path / name).write_text(content)
        try:
            _dispatch(["ingest", name, "--json", "--data", str(tmp_path / "data"), *flags])
        except SystemExit as done:
            assert not done.code
        return json.loads(capsys.readouterr().out)

    return run


def counts(done):
    return done["appended"], done["replaced"], done["rejected"]


def test_another_zone_is_noticed_and_may_replace_the_first(ingest):
    first = ingest(TRADES)
    assert counts(first) == (4, 0, 0)
    assert [(f["agrees"], f["ours"]) for f in first["files"][0]["reconciliation"]] == [(True, "16")]
    assert counts(ingest(TRADES)) == (0, 0, 0)

    zone = ("--tz", "Asia/Kolkata")
    with pytest.raises(BadInput, match=r"3 of its fills .* 5.5h later.*--replace"):
        ingest(TRADES, *zone)
    assert ingest(TRADES, *zone, "--keep-both", "--dry-run")["new"] == 4
    assert counts(ingest(TRADES, *zone, "--replace", "--dry-run")) == (0, 4, 0)
    assert counts(ingest(TRADES, *zone, "--replace")) == (4, 4, 0)
    assert counts(ingest(TRADES, *zone)) == (0, 0, 0)


def test_what_the_release_imported_is_not_booked_again(ingest):
    common = {"kind": "fill", "agent": "me", "symbol": "ETH/USDT", "quantity": "1", "fee": "0.1"}
    ingest("\n".join(json.dumps(common | fill) for fill in RELEASED), name="released.jsonl")

    assert counts(ingest(WITH_IDS)) == (0, 0, 0)
    assert counts(ingest(WITH_IDS.replace(".0,", ",").replace(":00,", ":00.5,"))) == (0, 0, 0)
    shifted = ingest(WITH_IDS, "--tz", "Europe/Berlin")
    assert (counts(shifted), "--replace" in " ".join(shifted["warnings"])) == ((0, 0, 0), True)
    assert ingest(WITH_IDS, "--agent", "other", "--dry-run")["new"] == 2
    assert counts(ingest(WITH_IDS, "--replace")) == (2, 2, 0)
