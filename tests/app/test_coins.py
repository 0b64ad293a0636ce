"""An arena's facts, through the commands. All of it is simulated."""

import json

from hotstove.schemas.jsonl import to_object
from support.cli import Cli
from support.coins import MINT, Arena, signature
from support.desk import DAY, MINUTE

YOUNG = [f"{letter * 4}{MINT[4:]}" for letter in "ABCDEF"]


def test_young_coins_are_refused_and_named_and_invented_trades_do_not_rank(tmp_path):
    desk = Arena(
        claims__require_confirmed=True,
        rules__young__when="token_age < 10m",
        rules__young__mode="enforce",
    )
    for number, address in enumerate([*YOUNG, MINT]):
        is_young, tx = address != MINT, signature(number + 900)
        age = (number + 1) * MINUTE if is_young else 40 * DAY
        desk.coin(address, f"FROG{number}", created=desk.now - age)
        asked = desk.ask(symbol=f"FROG{number}/SOL", size=1, id=f"s{number}")
        assert (asked.allowed, asked.rule) == ((False, "young") if is_young else (True, None))
        desk.buy(99, "0.01", symbol=f"FROG{number}/SOL", tx=tx, self_reported=True)
        desk.swap("buy", 100, "0.01", symbol=f"{address}/SOL", tx=tx)
        desk.now += MINUTE
        desk.swap("sell", 100, "0.0013" if is_young else "0.1", symbol=f"{address}/SOL")
    desk.swap("buy", 1, 1)
    desk.buy(1, 1, "bob", symbol="X/SOL", self_reported=True)
    desk.sell(1, 1001, "bob", symbol="X/SOL", self_reported=True)
    desk.read("income", agent="bob", asset="SOL", amount="-0.5")
    cli = Cli(tmp_path)
    cli.ingest(map(to_object, desk.facts))

    state = " ".join(cli.run("state").stdout.split())
    assert "1 ann +3.78 SOL 7 1" in state
    assert "2 bob -0.50 SOL 0 0" in state
    assert "ann FROG6(EKpQ…zcjm)/SOL 1 1" in state
    reported = "(SELECT count() FROM fills WHERE self_reported) AS reported"
    rows = cli.json(
        "query", f"SELECT agent, realized_pnl, {reported} FROM leaderboard ORDER BY rank"
    )
    assert [tuple(row.values()) for row in rows] == [("ann", "3.78", 2), ("bob", "-0.5", 2)]
    assert "asked to buy FROG0(AAAA…zcjm)/SOL" in cli.run("explain", "s0").stdout
    cli.run("replay", "--verify")

    groups = json.loads(cli.run("report", "--json").stdout)["breakdowns"]
    ages = [(row["value"], row["trades"], row["pnl"]) for row in groups if row["by"] == "token_age"]
    assert ages == [
        ("under 10 min", 6, "-5.22"),
        ("30 days or more", 1, "9"),
        ("(unknown)", 1, "1000"),
    ]
    page = (tmp_path / "hotstove-report.html").read_text()
    assert "Token age: under 10 min" in page
    assert all(f"FROG{n}({address[:4]}…zcjm)/SOL" in page for n, address in enumerate(YOUNG))
