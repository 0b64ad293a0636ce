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

ANN = {"agent": "ann", "symbol": "SIMF/USD:USD"}
MINT, WALLET = "SiMF" + "1" * 39, "SiMW" + "2" * 39
COIN = {"agent": "ann", "symbol": f"{MINT}/USD"}


def traded(side, quantity, price, **more):
    return {"kind": "fill", **ANN, "side": side, "quantity": quantity, "price": price, **more}


# The kinds that came with format 2: books, limits, rules, corrections, chains and the model's own.
SINCE_FORMAT_2 = [
    {"kind": "policy", "set": {}, "unset": ["advisor.gate_buy", "veto.enabled", "veto.scope"]},
    {"kind": "agent", "agent": "ann", "cash": 1000, "currency": "USD", "wallets": [WALLET]},
    {
        "kind": "policy",
        "agent": "ann",
        "set": {
            "limits": {"max_order": 300, "daily_loss_pct": 2},
            "rules.late": {"when": "tag = late", "mode": "enforce"},
            "veto.rule": "audited",
        },
    },
    {"kind": "instrument", "symbol": ANN["symbol"], "multiplier": 10, "lot": 1},
    {"kind": "tick", "symbol": ANN["symbol"], "price": 10},
    {"kind": "signal", **ANN, "side": "buy", "size": 100, "tags": ["late"], "max_closing": 0},
    {"kind": "signal", **ANN, "id": "cut", "side": "buy", "size": 500, "reasoning": "simulated"},
    {"kind": "open_orders", "agent": "ann", "signals": ["cut"]},
    traded("buy", 3, 10, signal="cut", stop_loss=9, leverage=2, value=30, fee="0.3"),
    traded("buy", 2, 100, id="mistyped"),
    {"kind": "void", "ids": ["mistyped"], "reason": "a mistyped price"},
    {"kind": "split", "symbol": ANN["symbol"], "ratio": 2},
    {"kind": "tick", "symbol": ANN["symbol"], "price": 4},
    traded("sell", 6, 4, reason="stop", closes=True),
    {"kind": "halt", "agent": "ann", "reason": "a test"},
    traded("buy", 1, 4, ticket="7", unasked=True),  # It is received at once, and so is a breach.
    {"kind": "resume", "agent": "ann"},
    {"kind": "transfer", "agent": "ann", "asset": "USD", "amount": 500},
    {"kind": "income", "agent": "ann", "asset": "USD", "amount": 2, "self_reported": True},
    {"kind": "discrepancy", **ANN, "venue": "simulated", "expected": 1, "actual": 2},
    {"kind": "reflection", "agent": "ann", "text": "I sold at the low."},
    {"kind": "coin", "chain": "solana", "address": MINT, "ticker": "SIMC"},
    {"kind": "fill", **COIN, "side": "buy", "quantity": 10**15, "price": "2.6e-14", "tx": "one"},
    {"kind": "launch", **COIN},
    {"kind": "outside_buy", "symbol": MINT, "wallet": "SiMX" + "3" * 39},
    {"kind": "claim", "id": "post", "agent": "ann", "claim": "none", "text": "in at last"},
    {"kind": "reading", "post": "post", "agent": "ann", "model": "simulated"},
    {"kind": "claim", **COIN, "claim": "bought", "money": 26, "currency": "USD"},
    {"kind": "chain_cursor", "chain": "solana", "cursor": "1"},
    {"kind": "model_charge", "answer": "look", "called_at": "2024-01-10T00:00:00Z", "cost_usd": 1},
    {"kind": "outlook", "id": "look", "symbol": GOLD, "action": "hold", "confidence": 50},
    {"kind": "tick", "symbol": GOLD, "price": 1_000_000},  # a bad price, which gets a notice
    {"kind": "heartbeat"},
]


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def store_format(folder, scratch):
    folder.mkdir()  # A format that has been released is never written again.
    facts, cli = arena(), Cli(scratch)
    steps = enumerate([*ENCORE, *SINCE_FORMAT_2], 1)
    encore = [{**fact, "time": to_iso(facts[-1].time + step * MINUTE)} for step, fact in steps]
    live = ({**fact, "received": fact["time"]} if "ticket" in fact else fact for fact in encore)
    cli.ingest([*map(to_object, facts), *live])
    (folder / "answers.json").write_text(json.dumps(answers(cli), indent=1) + "\n")
    with tarfile.open(folder / "data.tar.xz", "w:xz") as archive:
        archive.add(cli.data, arcname=cli.data.name, filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:]:
            store_format(HERE / f"format-{int(sys.argv[1])}", Path(scratch, "format"))
        with serving(Path(scratch, "surface")) as server:
            (HERE / "surface.txt").write_text("\n".join(surface(server)) + "\n")
