"""A pool is known by its part in a swap: a coin went one way and money the other."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from ....schemas.addresses import is_coin
from ....schemas.amounts import ZERO
from ..interface import Flow
from ..movements import Swap
from .transactions import SOL, Transaction, sol

# The coins and money that a pool counts beyond what it holds: none, or pump.fun's curve's.
_VIRTUAL_RESERVES = ((ZERO, ZERO), (Decimal(73_000_000), Decimal(30)))
_LARGEST_POOL_FEE = Decimal("0.02")


class PoolSwap(NamedTuple):
    """`vault` is the pool's account of the coin. The swap left `price` and `reserve` so."""

    asset: str
    vault: str
    quote: str
    price: Decimal
    reserve: Decimal
    flow: Flow
    traded_at: Decimal


def pool_swaps(tx: Transaction) -> Iterator[PoolSwap]:
    changes = [each for each in tx.token_changes() if each[1].owner not in tx.signers]
    for vault, coin in changes:
        if not is_coin(coin.asset) or vault not in tx.after:
            continue
        money = [
            (change.asset, change.amount, tx.after[account].amount)
            for account, change in changes
            if change.owner == coin.owner and not is_coin(change.asset) and account in tx.after
        ]
        if not money and tx.gain(coin.owner):
            money = [(SOL, sol(tx.gain(coin.owner)), sol(tx.lamports[coin.owner][1]))]
        money = [each for each in money if each[1] * coin.raw < 0]
        if len(money) == 1:
            (quote, paid, funds), reserve = money[0], tx.after[vault].amount
            price = _price_after(reserve, funds, coin.amount, paid)
            flow = Flow(tx.time, tx.signature, -coin.amount)
            yield PoolSwap(coin.asset, vault, quote, price, reserve, flow, -paid / coin.amount)


def worth_of(tx: Transaction, swap: Swap) -> tuple[Decimal, str] | None:
    """Values a swap of two coins by the money that passed between the pools on its route."""
    for asset, quantity in ((swap.base, swap.quantity), (swap.quote, swap.value)):
        if own := [each for each in pool_swaps(tx) if each.asset == asset]:
            largest = max(own, key=lambda each: abs(each.flow.amount))
            return quantity * largest.traded_at, largest.quote
    return None


def _price_after(coins: Decimal, money: Decimal, coins_in: Decimal, money_in: Decimal) -> Decimal:
    """Reserves give the price if the swap bears out a constant product. Else the swap's stands."""
    traded_at = -money_in / coins_in
    for more_coins, more_money in _VIRTUAL_RESERVES:
        x, y = coins + more_coins, money + more_money
        # With a constant product, a swap's price is the money after it over the coins before.
        if x and x > coins_in and abs(y / (x - coins_in) / traded_at - 1) <= _LARGEST_POOL_FEE:
            return y / x
    return traded_at
