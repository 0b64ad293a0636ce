"""Splits a wallet's change of SOL into the fee, tips, rent and what it traded."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal

from ....schemas.addresses import SOLANA, is_coin
from ....schemas.amounts import EXACT
from ....schemas.chains import Coin
from ..movements import LARGEST_FEE, Movement, swap_in
from .pools import worth_of
from .transactions import SOL, Held, Transaction, sol

_JITO_TIP_ACCOUNTS = (
    "3AVi9Tg9Uo68tJfuvoKvqKNWKkC5wPdSSdeBnizKZ6jT",
    "96gYZGLnJYVFmbjzopPSU6QiEV5fGqZNyN9nmNhvrZU5",
    "ADaUMid9yfUytqMBgopwjb2DTLSokTSzL1zt6iGPaS49",
    "ADuUkR4vqLUMWXxW9gh6D6L8pMSawimctcNZ5pGwDcEt",
    "Cw8CFyM9FkoMi7K7Crf6HNQqf4uEMzpKw6QNghXLvLkY",
    "DfXygSm4jCyNCybVYYK6DwvWqjKee8pbDmJGcLWNDXjh",
    "DttWaMuVvTiduZRnguLF7jNxTgiMBZ1hyAumKUiL2KRL",
    "HFqU5x63VTqvQss8hp11i4wVV8bD44PvwucfZ2bU7gRe",
)
_LARGEST_TIP_SHARE = Decimal("0.1")  # of a swap, where that is more than `LARGEST_FEE`
_LARGEST_CLAIM_FEE = Decimal("0.01")


def movement_of(tx: Transaction, wallet: str) -> Movement:
    changes: dict[str, Decimal] = defaultdict(Decimal)
    for _, change in tx.token_changes():
        if change.owner == wallet:
            changes[change.asset] = EXACT.add(changes[change.asset], change.amount)
    fee = sol((tx.fee if wallet == tx.signers[0] else 0) + _tips(tx, wallet))
    apart = sol(_rent_refunded(tx, wallet) - _rent_paid(tx, wallet))
    changes[SOL] += sol(tx.gain(wallet)) + fee - apart

    asides = _paid_aside(tx, wallet)
    if asides and swap_in(changes | {SOL: changes[SOL] + sum(asides)}, SOL):
        changes[SOL] += sum(asides)
        largest = max(LARGEST_FEE[SOL], abs(changes[SOL]) * _LARGEST_TIP_SHARE)
        fee += sum(amount for amount in asides if amount <= largest)
        apart -= sum(amount for amount in asides if amount > largest)
    elif -_LARGEST_CLAIM_FEE <= changes[SOL] < 0 and _is_given(tx, wallet):
        fee -= changes.pop(SOL)
    swap = swap_in(changes, SOL)
    return Movement(
        chain=SOLANA,
        native=SOL,
        tx=tx.signature,
        time=tx.time,
        wallet=wallet,
        changes={asset: amount for asset, amount in changes.items() if amount},
        fee=fee,
        apart={SOL: apart} if apart else {},
        worth=worth_of(tx, swap) if swap and is_coin(swap.quote) else None,
        created=[
            Coin(
                time=tx.time,
                chain=SOLANA,
                address=mint,
                ticker=tx.effects.tickers.get(mint),
                created=tx.time,
            )
            for mint, decimals in new_mints(tx).items()
            if decimals and _funder(tx, mint) == wallet  # With no decimals it is a collectible.
        ],
    )


def outside_buys(tx: Transaction, agents: Collection[str]) -> Iterator[tuple[Movement, str]]:
    """Gives each signer who is no agent's wallet and bought a coin, with that coin."""
    for movement in (movement_of(tx, each) for each in tx.signers if each not in agents):
        swap = swap_in(movement.changes, SOL)
        if swap and swap.side == "buy" and is_coin(swap.base):
            yield movement, swap.base


def new_mints(tx: Transaction) -> dict[str, int]:
    """Gives the mints that the transaction created, with their decimals."""
    opened = {
        held.asset: held.decimals
        for held in tx.after.values()
        if 0 < tx.gain(held.asset) == tx.lamports[held.asset][1]
    }
    return opened | tx.effects.mints


def _funder(tx: Transaction, account: str) -> str:
    rent = tx.effects.rents.get(account)
    return rent.source if rent else tx.signers[0]


def _wrapped(held: Held) -> int:
    return held.raw if held.asset == SOL else 0


def _rent_paid(tx: Transaction, wallet: str) -> int:
    """Counts the accounts that stay open. One that is opened and closed again costs nothing."""
    rents = {account: tx.gain(account) for account in new_mints(tx)}
    for account, rent in tx.effects.rents.items():
        rents[account] = min(rent.lamports, tx.gain(account))
    for account in tx.after.keys() - tx.before.keys():
        rents[account] = tx.gain(account) - _wrapped(tx.after[account])
    return sum(max(rent, 0) for account, rent in rents.items() if _funder(tx, account) == wallet)


def _rent_refunded(tx: Transaction, wallet: str) -> int:
    return sum(
        -tx.gain(account) - _wrapped(held)
        for account, held in tx.before.items()
        if account not in tx.after and tx.effects.closed_to.get(account, held.owner) == wallet
    )


def _tips(tx: Transaction, wallet: str) -> int:
    """A tip that no instruction accounts for is taken for the fee payer's."""
    tips = 0
    for account in filter(tx.lamports.__contains__, _JITO_TIP_ACCOUNTS):
        paid = [each for each in tx.effects.payments if each.target == account]
        tips += sum(each.lamports for each in paid if each.source == wallet)
        if not paid and wallet == tx.signers[0]:
            tips += max(tx.gain(account), 0)
    return tips


def _paid_aside(tx: Transaction, wallet: str) -> list[Decimal]:
    """Lists the wallet's own payments to those who traded nothing, such as relays and bots."""
    traders = {key for account, change in tx.token_changes() for key in (account, change.owner)}
    return [
        sol(each.lamports)
        for each in tx.effects.payments
        if each.is_outer and each.source == wallet and tx.gain(each.target) >= each.lamports
        if each.target not in (wallet, *_JITO_TIP_ACCOUNTS, *traders, *tx.after)
    ]


def _is_given(tx: Transaction, wallet: str) -> bool:
    """Tells whether the wallet got coins from others who got nothing for them."""
    own = [change for _, change in tx.token_changes() if change.owner == wallet]
    others = [change for _, change in tx.token_changes() if change.owner != wallet]
    return (
        bool(own and others)
        and all(change.raw > 0 and is_coin(change.asset) for change in own)
        and all(change.raw < 0 and tx.gain(change.owner) <= 0 for change in others)
    )
