"""`state`, the prompt, SQL and the metrics show the same accounts."""

from prometheus_client.parser import text_string_to_metric_families

from support.api import TIME, fill, ok, tick

FIGURES = ("equity", "unrealized_pnl", "exposure", "day_pnl", "drawdown_pct")
LATER = "2024-05-01T12:05:00Z"


def test_every_way_of_reading_an_account_agrees(server, desk, owner):
    def rows(table):
        sql = f"SELECT * FROM {table} WHERE desk = '{desk}' ORDER BY agent"
        return ok(server.http.post("/v1/query", json={"sql": sql}))

    def agreed():
        agents = ok(owner.get("/state"))["agents"]
        families = text_string_to_metric_families(server.http.get("/metrics").text)
        gauges = {
            (s.name.removeprefix("hotstove_account_"), s.labels["agent"]): s.value
            for family in families
            for s in family.samples
            if s.name.startswith("hotstove_account_") and s.labels["desk"] == desk
        }
        for (name, agent), row in zip(agents.items(), rows("accounts"), strict=True):
            account = agent["account"]
            assert {key: row[key] for key in account} == account
            assert gauges["unpriced", name] == len(account["unpriced"])
            for key in FIGURES:
                assert gauges.get((key, name)) == (account[key] and float(account[key]))
        [(symbol, held)], [row] = agents["alice"]["positions"].items(), rows("open_positions")
        assert {key: row[key] for key in ("symbol", *held)} == {"symbol": symbol, **held}
        context = ok(owner.get("/agents/alice/context"))
        assert context["account"] == agents["alice"]["account"]
        return [agent["account"]["equity"] for agent in agents.values()]

    facts = [
        {"kind": "agent", "time": TIME, "agent": "alice", "cash": 1000},
        {"kind": "agent", "time": TIME, "agent": "bo'b\"", "currency": "USDT"},
        {"kind": "transfer", "time": TIME, "agent": "bo'b\"", "asset": "ETH", "amount": "1e-18"},
        fill(symbol="BTC/USDT:USDT", quantity="10", fee="0.5"),
        tick(price=125.05),
    ]
    ok(owner.post("/facts", json=facts))
    assert agreed() == ["1250", None]
    assert "bo'b\": no tick prices ETH" in server.cli.run("--desk", desk, "state").stdout

    ticks = [tick(time=LATER, price=90.05), tick(time=LATER, symbol="ETH/USDT", price=3)]
    ok(owner.post("/facts", json=ticks))
    assert agreed() == ["900", "10000.000000000000000003"]
    words = " ".join(server.cli.run("--desk", desk, "state").stdout.split())
    assert "alice USDT 900.00 900.50 -100.00 -100.00 28.00%" in words
    assert "BTC/USDT:USDT 10 100 90.05 tick, 0:00:00 ago -100.00 USDT" in words
    prompt = server.cli.run("--desk", desk, "context", "alice", "--side", "sell").stdout
    assert "Your shorts: none is remembered" in prompt
    assert "Equity: 900 USDT" in prompt
    assert "Drawdown: 28%" in prompt
