"""What one Solana transaction means for a wallet. The simulated ones say so by using `Ledger`."""

import csv
import json
from collections import Counter
from decimal import Decimal as D

import pytest

from hotstove.sources.chain.movements import facts_of
from hotstove.sources.chain.solana.pools import pool_swaps
from hotstove.sources.chain.solana.transactions import transaction_of
from hotstove.sources.chain.solana.wallets import movement_of
from support.solana_node import FEE, JITO, MINT_RENT, POOL, RENT, USDC, WRAPPED, Ledger, address

ANN, ANN2, BOB, FROG, TOAD = map(address, ("ann", "ann2", "bob", "frog", "toad"))


def said(result, *wallets):
    """The facts for these wallets of one agent, in short."""
    tx, agents = transaction_of(result), dict.fromkeys(wallets or [ANN], "ann")
    short = []
    for fact in facts_of([movement_of(tx, wallet) for wallet in agents], agents):
        if fact.kind == "fill":
            short.append((fact.side, fact.symbol, fact.quantity, fact.price, fact.fee))
        elif fact.kind in ("transfer", "income"):
            short.append((fact.kind, fact.asset, fact.amount))
        elif fact.kind == "launch":
            short.append((fact.kind, fact.symbol))
    return short


@pytest.fixture
def ledger():
    ledger = Ledger()
    for owner in (ANN, BOB, POOL):
        for mint in (FROG, USDC, WRAPPED):
            ledger.give(owner, mint, 10_000)
    ledger.give(POOL, TOAD, 10_000)
    return ledger


GAS = ("income", "SOL", -FEE)


def test_rent_and_tips_are_no_part_of_a_price(ledger):
    tips = [(JITO, "0.5"), (address("relay"), "0.002")]
    assert said(ledger.swap(ANN, TOAD, 100, -2, pays=tips)) == [
        ("buy", f"{TOAD}/SOL", 100, D("0.02"), FEE + D("0.502")),
        ("transfer", "SOL", -RENT),
    ]
    assert said(ledger.swap(ANN, TOAD, -100, 3, closes=[(ANN, TOAD)])) == [
        ("sell", f"{TOAD}/SOL", 100, D("0.03"), FEE),
        ("transfer", "SOL", RENT),
    ]


def test_proceeds_that_are_sent_on_are_a_transfer_and_no_tip(ledger):
    sale = ("sell", f"{FROG}/SOL", 100, D("0.05"), FEE)
    result = ledger.swap(ANN, FROG, -100, 5, pays=[(ANN2, 4)])
    assert said(result) == [sale, ("transfer", "SOL", -4)]
    assert said(result, ANN, ANN2) == [sale]


def test_a_payment_to_the_seller_is_the_price(ledger):
    result = ledger.send(ANN, {}, {(ANN, FROG): 10, (BOB, FROG): -10}, pays=[(BOB, "0.005")])
    assert said(result) == [("buy", f"{FROG}/SOL", 10, D("0.0005"), FEE)]


def test_a_failed_swap_costs_only_its_fee(ledger):
    assert said(ledger.swap(ANN, TOAD, 100, -2, pays=[(JITO, 1)], fails=True)) == [GAS]


def test_an_airdrop_is_no_purchase_even_if_claiming_it_costs_something(ledger):
    gift = {(ANN, FROG): 50, (BOB, FROG): -50}
    assert said(ledger.send(BOB, {}, gift)) == [("transfer", FROG, 50)]
    assert said(ledger.send(ANN, {ANN: "-0.001", address("site"): "0.001"}, gift)) == [
        ("income", "SOL", -FEE - D("0.001")),
        ("transfer", FROG, 50),
    ]


def test_wrapped_and_native_sol_are_one_asset(ledger):
    assert said(ledger.send(ANN, {ANN: -5}, {(ANN, WRAPPED): 5})) == [GAS]
    legs = {(ANN, WRAPPED): -2, (POOL, WRAPPED): 3, (ANN, FROG): 30, (POOL, FROG): -30}
    assert said(ledger.send(ANN, {ANN: -1}, legs)) == [("buy", f"{FROG}/SOL", 30, D("0.1"), FEE)]
    assert said(ledger.send(ANN, closes=[(ANN, WRAPPED)])) == [GAS, ("transfer", "SOL", RENT)]


def test_a_coin_that_takes_a_fee_on_transfer_counts_as_it_arrived(ledger):
    result = ledger.send(ANN, {ANN: -19, POOL: 19}, {(ANN, FROG): 95, (POOL, FROG): -100})
    assert said(result) == [("buy", f"{FROG}/SOL", 95, D("0.2"), FEE)]


def test_a_relayer_bears_the_fee_and_the_rent(ledger):
    legs = {(ANN, USDC): -50, (POOL, USDC): 50, (ANN, TOAD): 10, (POOL, TOAD): -10}
    assert said(ledger.send(BOB, {}, legs, signers=[ANN])) == [("buy", f"{TOAD}/USDC", 10, 5, 0)]


def test_a_stablecoin_prices_sol_and_a_routers_small_change_is_no_leg(ledger):
    result = ledger.send(ANN, {ANN: -2, POOL: 2}, {(ANN, USDC): 300, (POOL, USDC): -300})
    assert said(result) == [("sell", "SOL/USDC", 2, 150, FEE)]
    legs = {(ANN, USDC): -50, (POOL, USDC): 50, (ANN, FROG): 10, (POOL, FROG): -10}
    result = ledger.send(ANN, {ANN: "-0.003", BOB: "0.003"}, legs)
    assert said(result) == [("buy", f"{FROG}/USDC", 10, 5, FEE + D("0.003"))]
    result = ledger.send(ANN, {ANN: -1, POOL: 1}, {(ANN, FROG): 10, (ANN, USDC): "0.001"})
    assert said(result) == [
        ("buy", f"{FROG}/SOL", 10, D("0.1"), FEE),
        ("transfer", "USDC", D("0.001")),
    ]


def test_an_agents_wallets_are_one_purse(ledger):
    result = ledger.send(ANN, {}, {(ANN, FROG): -40, (ANN2, FROG): 39}, pays=[(ANN2, 7)])
    assert said(result, ANN, ANN2) == [GAS, ("transfer", FROG, -1), ("transfer", "SOL", -RENT)]
    result = ledger.send(ANN, {ANN: -1, POOL: 1}, {(ANN2, FROG): 10, (POOL, FROG): -10})
    [(side, _, quantity, price, fee), *rest] = said(result, ANN, ANN2)
    assert (side, quantity, price, fee, rest) == ("buy", 10, D("0.1"), FEE, [])


def test_a_mint_is_a_launch_and_a_pools_share_is_none(ledger, caplog):
    coin, share = address("new"), address("share")
    assert said(ledger.send(ANN, {}, {(ANN, coin): 1000}, creates=[coin])) == [
        ("launch", f"{coin}/SOL"),
        GAS,
        *sorted([("transfer", coin, 1000), ("transfer", "SOL", -RENT - MINT_RENT)]),
    ]
    legs = {(ANN, FROG): -500, (POOL, FROG): 500, (ANN, share): 7}
    added = said(ledger.send(ANN, {ANN: -5, POOL: 5}, legs, creates=[share]))
    assert {each[0] for each in added} == {"income", "transfer"}
    assert "counts as transfers" in caplog.text


def test_an_amount_that_no_fact_can_hold_stops_nothing(ledger):
    result = ledger.send(BOB, {}, {(ANN, TOAD): 1})
    result["meta"]["postTokenBalances"][0]["uiTokenAmount"] = {"amount": 2**64 - 1, "decimals": 0}
    assert said(result) == []


# The fee with tips, and the rent. Each was worked out from the reply's balances.
REAL = {
    "pumpfun-buy": ("buy", "0.044005001", RENT),
    "pumpfun-sell": ("sell", "0.0100365", 0),
    "pumpfun-launch": ("buy", "0.004525028", "0.0223888"),
    "pumpfun-bundle": ("buy", "0.00002", RENT),
    "photon-buy": ("buy", "0.080005", 0),
    "raydium-sell": ("sell", "0.005157902", 0),
    "raydium-buy": ("buy", "0.002905", 0),
    "jupiter-buy": ("buy", "0.000014915", RENT),
    "jupiter-usdc-buy": ("buy", "0.000008898", RENT),
    "okx-token-for-token": ("buy", "0.004117", RENT),
    "transfer": (None, "0.000035", 5 * RENT),
    "dca-deposit": (None, "0.000005", "0.00698088"),
    "fee-only": (None, "0.000007", 0),
    "parsed-buy": ("buy", "0.003047", RENT),
    "parsed-sell": ("sell", "0.003037127", 0),
}


def real(shared_data, name):
    return json.loads((shared_data / "chain" / "solana" / f"{name}.json").read_text())


def test_every_lamport_of_the_real_transactions_is_accounted_for(shared_data):
    with (shared_data / "chain" / "solana" / "expected.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) == len(REAL)
    for row in rows:
        name = row["file"].removesuffix(".json")
        moved, sides, fees, rent = Counter(), [], 0, 0
        for kind, *figures in said(real(shared_data, name), row["wallet"]):
            if kind in ("buy", "sell"):
                (base, quote), (quantity, price, fees) = figures[0].split("/"), figures[1:]
                signed = quantity if kind == "buy" else -quantity
                moved.update({base: signed, quote: round(-signed * price, 9)})
                moved["SOL"] -= fees
                sides.append(kind)
            elif kind != "launch":
                moved[figures[0]] += figures[1]
                fees -= figures[1] if kind == "income" else 0
                rent -= figures[1] if (kind, figures[0]) == ("transfer", "SOL") else 0
            else:
                assert "launch" in row["what"]
        changes = (each.split("=") for each in row["token_changes"].replace(USDC, "USDC").split())
        assert dict(moved) == {"SOL": D(row["sol_change"]), **{k: D(v) for k, v in changes}}, name
        side, *costs = REAL[name]
        assert (sides, [fees, rent]) == ([side] if side else [], [*map(D, costs)]), name


def test_a_real_launch_names_its_coin(shared_data):
    tx = transaction_of(real(shared_data, "pumpfun-launch"))
    [coin] = movement_of(tx, tx.signers[0]).created
    assert (coin.address, coin.ticker, coin.created) == (tx.signers[1], "MOODOG", tx.time)


def test_a_real_swap_of_two_coins_is_worth_the_sol_that_passed_between_its_pools(shared_data):
    tx = transaction_of(real(shared_data, "okx-token-for-token"))
    facts = facts_of([movement_of(tx, tx.signers[0])], {tx.signers[0]: "ann"})
    ticks = [fact for fact in facts if fact.kind == "tick" and fact.symbol.endswith("/SOL")]
    assert [tick.price * tick.volume for tick in ticks] == [pytest.approx(15_742e-9)] * 2


def test_a_pool_quotes_the_price_that_a_real_swap_left(shared_data):
    def quote(name):
        [swap] = pool_swaps(transaction_of(real(shared_data, name)))
        return float(swap.price)

    # The ratio of Raydium's two vaults.
    assert quote("raydium-buy") == pytest.approx(212.668283055 / 91730274.337027)
    # This sale averaged 6.3e-8, and left less than half of that.
    assert quote("pumpfun-sell") == pytest.approx(2.817e-8, rel=1e-3)
