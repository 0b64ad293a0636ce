"""A claimed amount is held against the ledger's, in coins or in money as it was put."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from ...schemas.amounts import ZERO
from ...schemas.contracts import underlying
from ...schemas.symbols import UNKNOWN_QUOTE
from ..core.state import DeskState
from ..core.wording import number
from ..ledger import accounting, rates
from ..ledger.instruments import contract_of
from .records import ClaimRecord

_DOLLARS = frozenset({"USD", "USDT", "USDC", "BUSD", "FDUSD", "TUSD", "DAI"})
# A rate or a price may have moved since the time of which a claim speaks.
_LOOSE_PCT = Decimal(50)


class Size(NamedTuple):
    """`booked` may count contracts. A `notional` of 0 is unknown."""

    booked: Decimal
    coins: Decimal
    notional: Decimal
    quote: str
    is_spot: bool = True


class Fit(NamedTuple):
    """`parts` are the places of the sizes that fit. With none, `is_open` says that some may."""

    parts: Sequence[int]
    is_open: bool = False


def spelled_amount(claim: ClaimRecord) -> str:
    """Spells the amount as it was put, if there is one."""
    figure = claim.quantity or claim.money
    currency = claim.currency if claim.quantity is None else None
    return " ".join(filter(None, [number(figure) if figure else "", currency]))


def size_of(state: DeskState, agent: str, symbol: str, quantity: Decimal, price: Decimal) -> Size:
    contract = contract_of(state, symbol, agent)
    notional = accounting.notional_of(contract, quantity, price)
    coins = notional / price if contract.inverse and price else quantity * contract.multiplier
    return Size(quantity, coins * underlying(symbol)[1], notional, contract.quote, contract.spot)


def fit_of(state: DeskState, claim: ClaimRecord, sizes: list[Size], *, is_priced: bool) -> Fit:
    """Tries each size, their sum, and each run of them: an order may fill in pieces.

    Unless the sizes are priced as of the claim, a sum of money that is near is left open.
    """
    tolerance = state.policy.claims.tolerance_pct
    if claim.quantity is None and claim.money is None:
        return Fit(range(len(sizes)))
    for values in ([size.booked for size in sizes], [size.coins for size in sizes]):
        if claim.quantity and (parts := _fitting(claim.quantity, values, tolerance)):
            return Fit(parts)
    if claim.money is None:
        return Fit(())
    is_open = False
    for values, is_exact in _worths(state, claim, sizes):
        if parts := _fitting(claim.money, values, tolerance):
            return Fit(parts)
        is_near = not (is_exact and is_priced) and _fitting(claim.money, values, _LOOSE_PCT)
        may_be_margin = claim.money < sum(values) and not all(size.is_spot for size in sizes)
        is_open = is_open or bool(is_near) or may_be_margin or not all(values)
    return Fit((), is_open)


def _worths(
    state: DeskState, claim: ClaimRecord, sizes: list[Size]
) -> Iterator[tuple[list[Decimal], bool]]:
    """Values the sizes in each currency that may be meant, and says if that took no rate."""
    quotes = dict.fromkeys(size.quote for size in sizes)
    for currency in [claim.currency] if claim.currency else dict.fromkeys([*quotes, "USD"]):
        found = {quote: _rate(state, claim.about, quote, currency) for quote in quotes}
        yield [size.notional * found[size.quote] for size in sizes], set(found.values()) == {1}


def _rate(state: DeskState, agent: str, quote: str, currency: str) -> Decimal:
    """Gives 0 if there is none. A dollar is a dollar in a post, whoever issued it."""
    sold, bought = (_DOLLARS if name in _DOLLARS else {name} for name in (quote, currency))
    if sold == bought or (quote == UNKNOWN_QUOTE and currency == "USD"):
        return Decimal(1)
    found = (
        rates.rate(state, agent, one, other) for one in sorted(sold) for other in sorted(bought)
    )
    return next(filter(None, found), ZERO)


def _fitting(stated: Decimal, values: list[Decimal], tolerance_pct: Decimal) -> Sequence[int]:
    def matches(actual: Decimal) -> bool:
        return abs(stated - actual) * 100 <= actual * tolerance_pct

    if single := [place for place, value in enumerate(values) if matches(value)]:
        return single
    if matches(sum(values, ZERO)):
        return range(len(values))
    first, total = 0, ZERO
    for last, value in enumerate(values):
        total += value
        while total > stated and not matches(total):
            total -= values[first]
            first += 1
        if matches(total):
            return range(first, last + 1)
    return ()
