"""The follower reads a simulated Solana node into a real desk."""

import asyncio
import json
from base64 import b64encode
from decimal import Decimal as D
from functools import partial
from itertools import cycle

import httpx
import pytest
from solders.pubkey import Pubkey

from hotstove.app.runtime.chain_desk import ChainDesk
from hotstove.processors.views.desk import desk_view
from hotstove.schemas import codec
from hotstove.schemas.clock import now
from hotstove.schemas.errors import BadInput, Unavailable
from hotstove.schemas.kinds import FACTS
from hotstove.schemas.times import DAY, SECOND
from hotstove.sources.chain.follower import Follower
from hotstove.sources.chain.rpc import Rpc
from hotstove.sources.chain.solana import history, node
from hotstove.sources.chain.solana.chain import Solana
from hotstove.sources.chain.solana.instructions import METAPLEX
from hotstove.sources.chain.survey import Purses, Survey
from hotstove.sources.feeds.settings import FeedSettings
from hotstove.streams.repository import DeskRepository
from hotstove.streams.sqlite import SqliteLog
from hotstove.streams.submit import submit
from support.cli import Cli, eventually
from support.desk import only
from support.logs import raw
from support.solana_node import FEE, POOL, RENT, USDC, Ledger, SolanaNode, account_of, address

ANN, ANN2, BOB, EVE, FROG, TOAD = map(address, ("ann", "ann2", "bob", "eve", "frog", "toad"))


class Killed(Exception):
    pass


class Arena:
    """A desk and a node. Each `read` is a new process, which knows only the log."""

    def __init__(self, log, server):
        self.desks, self.node, self.ledger = DeskRepository(log), server, server.ledger
        self.name, self.events = "a", []
        self.start = self.ledger.second * SECOND + 1

    def given(self, kind, **fields):
        return self._submit([FACTS[kind](**{"time": self.start, **fields})])

    def agent(self, name, *wallets, **fields):
        self.given("agent", agent=name, wallets=wallets, cash=0, **fields)

    def _submit(self, facts):
        receipt = submit(self.desks, self.name, facts)
        assert not receipt.rejections
        self.events += receipt.events
        return receipt.events

    def read(self, since=None, *, between=(), facts_left=10**9, survey=False):
        """Catches up, and again after each of `between`. It is killed after so many facts."""

        async def write(facts):
            nonlocal facts_left
            self._submit(facts[:facts_left])
            if (facts_left := facts_left - len(facts)) < 0:
                raise Killed

        async def run():
            async with Rpc(self.node.url, FeedSettings()) as rpc:
                follower = Follower(Solana(rpc), ChainDesk(self.desks, self.name), 1, since)
                surveying = Survey(follower, Purses(), FeedSettings(), [])
                for happen in (lambda: None, *between):
                    happen()
                    while not await follower.poll(write):
                        pass
                    if survey:
                        await surveying.poll(write)

        self.ledger.wait(2)
        asyncio.run(run())

    def refusal(self, coin, side="buy", **fields):
        signal = {"agent": "ann", "symbol": f"{coin}/SOL", "side": side, "time": now()}
        return only(self.given("signal", **signal, **fields), "decision")[0].refused_by

    def facts(self, *kinds):
        stored = (codec.decode_fact(each) for _, each in raw(self.desks.log, "facts", self.name))
        return [fact for fact in stored if fact.kind in kinds]

    def trades(self):
        return [(fill.agent, fill.side, fill.quantity) for fill in self.facts("fill")]

    def books(self, agent="ann"):
        with self.desks.get(self.name) as desk:
            return desk_view(desk.state)["agents"][agent]


@pytest.fixture
def arena(tmp_path, monkeypatch):
    # Loading the system's certificates would take most of each test's time.
    monkeypatch.setattr(httpx, "AsyncClient", partial(httpx.AsyncClient, verify=False))
    log = SqliteLog(tmp_path / "log.sqlite")
    with SolanaNode(Ledger(now() // SECOND - 3000)) as server:
        yield Arena(log, server)
    log.close()


def test_the_real_transactions_are_read_from_a_node(arena, shared_data):
    files = (shared_data / "chain" / "solana").glob("*.json")
    for result in sorted((json.loads(f.read_text()) for f in files), key=lambda r: r["slot"]):
        arena.ledger.add(result)
    rows = (shared_data / "chain" / "solana" / "expected.tsv").read_text().splitlines()[1:]
    cells = (row.split("\t") for row in rows)
    expected = {name: (wallet, D(sol)) for name, _, wallet, sol, _ in cells}
    for name, (wallet, _) in expected.items():
        arena.agent(name, wallet)
    arena.read(since=DAY)
    moved = dict.fromkeys(expected, 0)
    for fact in arena.facts("fill", "transfer", "income"):
        if fact.kind == "fill":
            paid = fact.quantity * fact.price * fact.symbol.endswith("/SOL")
            moved[fact.agent] += (paid if fact.side == "sell" else -paid) - fact.fee
        elif fact.asset == "SOL":
            moved[fact.agent] += fact.amount
    assert {k: round(v, 9) for k, v in moved.items()} == {k: v[1] for k, v in expected.items()}
    assert len(arena.facts("fill")) == 12
    assert [launch.agent for launch in arena.facts("launch")] == ["pumpfun-launch.json"]


def busy_day(ledger):
    ledger.give(ANN, TOAD, 500)
    ledger.give(EVE, TOAD, 500)
    ledger.swap(ANN, FROG, 100, -1)
    ledger.swap(BOB, FROG, 70, -1, version=1)
    ledger.swap(ANN, FROG, 9, -9, fails=True)
    ledger.send(EVE, {}, {(EVE, TOAD): -5, (ANN, TOAD): 5})  # It does not list Ann's wallet.
    ledger.swap(ANN, FROG, -40, 1, gap_s=0)
    ledger.swap(ANN, FROG, -60, 2, gap_s=0, closes=[(ANN, FROG)])
    ledger.swap(BOB, FROG, -70, 1)


def test_a_reader_killed_after_any_fact_leaves_no_gap_and_no_repeat(arena, monkeypatch):
    monkeypatch.setattr(history, "_PAGE_TRANSACTIONS", 2)
    arena.node.page = 3
    busy_day(arena.ledger)
    outcomes = []
    for facts_left in range(100):
        arena.name = f"desk{facts_left}"
        arena.agent("ann", ANN)
        arena.agent("bob", BOB)
        try:
            arena.read(arena.start, facts_left=facts_left)
        except Killed:
            arena.read(arena.start + facts_left % 2 * SECOND)  # as "an hour ago" moves on
        else:
            break
        facts = arena.facts("fill", "transfer", "income", "tick")
        outcomes.append([fact.model_dump(exclude={"received"}) for fact in facts])
    assert 15 < facts_left < 99
    whole = arena.facts("fill", "transfer", "income", "tick")
    assert outcomes == [[fact.model_dump(exclude={"received"}) for fact in whole]] * facts_left
    assert arena.trades() == [
        *(("ann", "buy", 100), ("bob", "buy", 70)),
        *(("ann", "sell", 40), ("ann", "sell", 60), ("bob", "sell", 70)),
    ]
    assert [f.amount for f in arena.facts("transfer") if f.asset == TOAD] == [500, 5]
    assert round(D(arena.books()["realized_pnl"]["SOL"]), 9) == 2 - 4 * FEE


def test_only_what_is_final_is_read_and_a_quiet_chain_adds_little(arena):
    ledger = arena.ledger
    arena.agent("ann", ANN)
    ledger.swap(ANN, FROG, 1, -1)
    ledger.wait(5)
    arena.read()  # From now on.
    ledger.swap(ANN, FROG, 2, -1)
    arena.node.final = ledger.slot
    ledger.swap(ANN, FROG, 3, -1, gap_s=1)
    arena.read()
    assert arena.trades() == [("ann", "buy", 2)]
    del ledger.results[-1]  # Its fork is given up.
    arena.node.final = None
    cursors, arena.node.calls = len(arena.facts("chain_cursor")), []
    arena.read(between=[lambda: ledger.wait(5)] * 13)
    assert arena.trades() == [("ann", "buy", 2)]
    assert len(arena.facts("chain_cursor")) - cursors == 2
    asked = [call[1] for call in arena.node.calls if call[0] == "getSignaturesForAddress"]
    assert asked.count(account_of(ANN, FROG)) <= 2 < asked.count(ANN)


def test_wallets_may_come_and_go_and_their_past_be_filled_in_later(arena):
    ledger = arena.ledger
    arena.agent("ann", ANN)
    ledger.swap(ANN, FROG, 100, -1)
    ledger.swap(BOB, FROG, 7, -1)
    ledger.wait(5)

    def joins():
        arena.agent("bob", BOB)
        ledger.swap(BOB, FROG, 8, -1)
        ledger.swap(ANN, FROG, -100, 3, closes=[(ANN, FROG)])

    def leaves():
        arena.agent("bob")
        ledger.swap(BOB, FROG, 9, -1)

    arena.read(between=[joins, leaves, lambda: ledger.wait(100)])
    assert arena.trades() == [("bob", "buy", 8), ("ann", "sell", 100)]
    assert [f.amount for f in arena.facts("transfer") if f.asset == FROG] == [100, 7]
    arena.agent("bob", BOB, time=now())
    arena.read()
    assert arena.trades()[2:] == [("bob", "buy", 9)]
    arena.read(since=arena.start)
    assert arena.trades()[3:] == [("ann", "buy", 100), ("bob", "buy", 7)]
    late = {name: arena.books(name) for name in ("ann", "bob")}
    assert len(arena.facts("void")) == 2  # The purchases now account for the opening holdings.
    arena.name = "in-order"
    arena.agent("ann", ANN)
    arena.agent("bob", BOB)
    arena.read(since=arena.start)
    for name, books in late.items():
        assert books["realized_pnl"] == arena.books(name)["realized_pnl"]
        assert books["account"]["equity"] == arena.books(name)["account"]["equity"]
    assert D(late["ann"]["realized_pnl"]["SOL"]) == 2 - 2 * FEE
    with arena.desks.get("a") as desk:
        assert not any(agent.unbought for agent in desk.state.agents.values())


def test_a_gift_to_an_account_that_was_closed_since_is_found(arena):
    arena.ledger.give(ANN, TOAD, 0)
    arena.ledger.give(EVE, TOAD, 50)
    arena.agent("ann", ANN)
    arena.ledger.send(EVE, {}, {(EVE, TOAD): -50, (ANN, TOAD): 50})
    arena.ledger.swap(ANN, TOAD, -50, 1, closes=[(ANN, TOAD)])
    arena.read(arena.start)
    assert [(f.asset, f.amount) for f in arena.facts("transfer")] == [(TOAD, 50), ("SOL", RENT)]
    assert not arena.books()["positions"]


def test_a_history_too_long_to_list_at_once_is_read_in_parts(arena, monkeypatch):
    monkeypatch.setattr(node, "_LAG_PAUSE_S", 0)
    arena.node.lags = cycle([False, False, True])
    for module in (node, history):
        monkeypatch.setattr(module, "MOST_SIGNATURES", 5)
    arena.agent("ann", ANN)
    for quantity in range(1, 14):
        arena.ledger.swap(ANN, FROG, quantity, -1, gap_s=quantity % 2)
    arena.read(arena.start)
    assert [quantity for *_, quantity in arena.trades()] == list(range(1, 14))


def test_a_node_that_has_forgotten_the_past_leaves_no_silent_gap(arena):
    arena.agent("ann", ANN)
    arena.read()
    arena.ledger.wait(4000)
    arena.node.first_slot = arena.ledger.slot
    with pytest.raises(Unavailable, match="use an archive node"):
        arena.read()
    with pytest.raises(BadInput, match="or give a later --since"):
        arena.read(since=DAY)


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("buyer", [EVE, ANN2])
def test_a_launch_that_is_sold_to_strangers_is_a_dump(arena, monkeypatch, buyer, is_live):
    monkeypatch.setattr(history, "_PAGE_TRANSACTIONS", 1)
    ledger = arena.ledger
    arena.agent("ann", ANN, ANN2, time=now() if is_live else arena.start)
    ledger.swap(ANN, FROG, 1000, -1, creates=[FROG])
    ledger.swap(buyer, FROG, 10, -1)
    ledger.swap(ANN, FROG, -1000, 2)
    arena.read(arena.start)
    assert [buy.wallet for buy in arena.facts("outside_buy")] == [EVE] * (buyer == EVE)
    rules = [event.rule for event in only(arena.events, "reputation") if not event.expired]
    assert rules == ["launch_dump"] * (buyer == EVE)


def test_a_strangers_coin_gets_its_ticker_and_age(arena):
    ledger, program = arena.ledger, Pubkey.from_string(METAPLEX)
    seeds = [b"metadata", bytes(program), bytes(Pubkey.from_string(FROG))]
    metadata = str(Pubkey.find_program_address(seeds, program)[0])
    texts = b"\x04\0\0\0Frog" + b"\x0a\0\0\0FROG" + bytes(6)
    ledger.data[metadata] = [b64encode(bytes(65) + texts).decode(), "base64"]
    extension = {"extension": "tokenMetadata", "state": {"symbol": "TOAD"}}
    ledger.data[TOAD] = {"parsed": {"info": {"extensions": [extension]}}}
    born = ledger.send(EVE, {metadata: 0}, creates=[FROG])["blockTime"] * SECOND
    ledger.send(EVE, {TOAD: 0})  # The oldest that the node lists, and no creation.
    arena.agent("ann", ANN)
    for mint in (FROG, TOAD, FROG):
        ledger.swap(ANN, mint, 1, -1)
    arena.read(arena.start)
    coins = [(coin.address, coin.ticker, coin.created) for coin in arena.facts("coin")]
    assert coins == [(FROG, "FROG", born), (TOAD, "TOAD", None)]


def test_a_coin_that_a_signal_names_is_refused_until_it_is_known_to_be_old(arena):
    arena.ledger.send(EVE, {FROG: 0}, creates=[FROG])
    arena.agent("ann", ANN)
    rule = {"rules.young.when": "token_age < 10m or unknown", "rules.young.mode": "enforce"}
    arena.given("policy", set=rule)
    no_key = "z" * 44  # It is spelled as an address, and is too large to be one.
    assert [arena.refusal(coin) for coin in (no_key, FROG)] == ["rule", "rule"]
    arena.read(survey=True)
    assert [arena.refusal(coin) for coin in (no_key, FROG)] == ["rule", None]


def test_the_gates_see_the_wallet_the_pool_and_the_whales(arena):
    ledger = arena.ledger
    ledger.give(POOL, FROG, 1_000_000)
    ledger.give(EVE, FROG, 1_000_000)
    ledger.give(ANN, USDC, 25)
    ledger.lamports[ANN] = 3 * 10**9
    arena.agent("ann", ANN)
    arena.agent("bob", BOB, currency="USDC")

    def trade(wallet, quantity):
        coins, sol = ledger.tokens[account_of(POOL, FROG)][2] / 1e6, ledger.lamports[POOL] / 1e9
        ledger.swap(wallet, FROG, quantity, D(f"{sol - coins * sol / (coins - quantity):.9f}"))

    trade(ANN, 1000)
    for quantity in (-20_000, -30_000, 50, -20_000, -20_000, 12_000):
        trade(EVE, quantity)
    arena.read(arena.start, survey=True)
    seen = {(each.source, each.key): each.values for each in arena.facts("observation")}
    left = ledger.lamports[ANN] / 1e9
    assert seen["wallet", "ann"] == {"balance": left, "gas": left}
    assert seen["wallet", "bob"] == {"balance": 0, "gas": 1000}
    assert seen["whale_feed", f"{FROG}/SOL"] == {"trades": 5, "lean": pytest.approx(-78 / 102)}
    quote = pytest.approx(1e9 / (1_000_000 + 76_950) ** 2)
    assert arena.facts("tick")[-1].price == quote
    assert seen["intel_feed", f"reference:{FROG}/SOL"] == {"price": quote}
    fair = arena.facts("tick")[-1].price
    assert arena.refusal(FROG, size=5, price=fair) == "wallet"
    assert arena.refusal(FROG, size=1, price=2 * fair) == "reference_price"
    assert arena.refusal(FROG, size=1, price=fair) == "whale"
    arena.given("policy", set={"whale.lean": 0.8})
    assert arena.refusal(FROG, size=1, price=fair) is None


def test_the_command_follows_on_kafka_and_keeps_the_key(tmp_path, kafka, topic_prefix):
    with SolanaNode(ledger := Ledger(now() // SECOND - 600)) as server:
        url = server.url.replace("//", "//user:hunter22@") + "/pathsecret?api-key=querysecret"
        settings = {"kafka": kafka, "kafka_prefix": topic_prefix, "feed_chain_poll_s": 0.1}
        cli = Cli(tmp_path, feed_chains=f"solana={url}", **settings)
        saved = ledger.swap(ANN, FROG, 100, -1)
        ledger.swap(ANN, FROG, -100, 2)
        agent = {"kind": "agent", "time": "2024-01-01T00:00:00Z", "agent": "ann", "wallets": [ANN]}
        (tmp_path / "agents.jsonl").write_text(json.dumps(agent))
        ingested = cli.json("ingest", "-", "agents.jsonl", stdin=json.dumps(saved, indent=2))
        assert ingested["appended"] == 4  # with the buy, its tick and its rent
        with cli.started("feed", "--since", "2024-01-01") as feeding:
            eventually(lambda: ("getBalance", ANN) in [call[:2] for call in server.calls])
        said = feeding.output.read_text()
        assert feeding.returncode == 0 and "1 fill facts" in said, said
    assert server.seen[0].query == {"api-key": "querysecret"}
    assert not any(key in said for key in ("hunter22", "pathsecret", "querysecret"))
