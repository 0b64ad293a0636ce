"""Records this version's promises. See docs/compatibility.md.

`freeze.py` rewrites the public surface. `freeze.py N` also stores a data folder as format N.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from hotstove.schemas.jsonl import to_object  # noqa: E402
from hotstove.schemas.times import MINUTE, to_iso  # noqa: E402
from hotstove.sources.arena import GOLD, arena  # noqa: E402
from support.cli import Cli  # noqa: E402
from support.golden import answers, surface  # noqa: E402
from support.server import serving  # noqa: E402

BOT = {"agent": "bot", "symbol": GOLD}
ASK = {"kind": "signal", **BOT, "side": "buy", "size": 500}


def seen(source, key, **values):
    return {"kind": "observation", "source": source, "key": key, "text": source, "values": values}


# The kinds and gates that the arena leaves out.
ENCORE = [
    {"kind": "policy", "set": {"advisor.gate_buy": True, "advisor.timeout_s": 90}},
    {**seen("digest", "lesson"), "confidence": 70},
    seen("intel_feed", "fear_greed", index=20),
    {**ASK, "id": "reviewed", "text": "[INSTINCT:patience_mode]"},
    {
        "kind": "verdict",
        "signal": "reviewed",
        "action": "buy",
        "confidence": 90,
        "chunks": [{"source": "digest", "key": "lesson"}],
        "scratchpad": [{"time": "2024-01-01T00:00:00Z", "thought": "simulated"}],
    },
    {"kind": "fill", **BOT, "side": "buy", "quantity": 1, "price": 1900, "signal": "reviewed"},
    {"kind": "funding", **BOT, "amount": "-0.25"},
    {"kind": "fill", **BOT, "side": "sell", "quantity": 3, "price": 1950, "fee": "0.3"},
    {"kind": "position", **BOT, "quantity": 0},
    {**ASK, "id": "unanswered"},
    {"kind": "policy", "set": {"veto.rule": "evidence", "veto.scope": "desk"}},
    {**ASK, "side": "sell"},
    {**ASK, "agent": "dip"},
    {"kind": "policy", "set": {"veto.enabled": False}},
    *(
        fact
        for observation in (
            seen("whale_feed", GOLD, lean=-0.9),
            seen("macro_feed", "regime", risk_off=1),
            seen("orderbook_feed", GOLD, spread_pct=2),
            seen("intel_feed", f"reference:{GOLD}", price=1),
            seen("wallet", "bot", balance=1),
        )
        for fact in (observation, ASK)
    ),
    {"kind": "override", "signal": "unanswered", "allow": True, "by": "owner", "reason": "a test"},
    {"kind": "order_failed", "signal": "unanswered", "reason": "no gas"},
    {"kind": "order_failed", "signal": "unknown", "reason": "this one is rejected"},
    {"kind": "heartbeat"},
]


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def store_format(folder, scratch):
    folder.mkdir()  # A format that has been released is never written again.
    facts, cli = arena(), Cli(scratch)
    times = (to_iso(facts[-1].time + step * MINUTE) for step in range(1, len(ENCORE) + 1))
    encore = [{**fact, "time": time} for fact, time in zip(ENCORE, times, strict=True)]
    cli.ingest([*map(to_object, facts), *encore])
    (folder / "answers.json").write_text(json.dumps(answers(cli), indent=1) + "\n")
    with tarfile.open(folder / "data.tar.xz", "w:xz") as archive:
        archive.add(cli.data, arcname=cli.data.name, filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:]:
            store_format(HERE / f"format-{int(sys.argv[1])}", Path(scratch, "format"))
        with serving(Path(scratch, "surface")) as server:
            (HERE / "surface.txt").write_text("\n".join(surface(server)) + "\n")
