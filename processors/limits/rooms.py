"""These limits bound the size of an entry."""

from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

from ...schemas.amounts import exact
from ..core.wording import money, number
from . import exposure
from .entry import Entry

_LOWEST_STOP = Decimal("1e-18")


class Room(NamedTuple):
    """A bound leaves room for an entry of this `size`, in the symbol's quote currency."""

    size: Decimal
    whole: Decimal  # the size that it would leave with nothing held or reserved
    why: str
    values: dict[str, float]


def _order(entry: Entry, bound: Decimal) -> Room:
    size = bound / entry.scope.rate(entry.contract.quote)
    return Room(size, size, f"is {entry.money(bound)}", {"bound": float(bound)})


def _room_in(entry: Entry, most: Decimal, symbol: str | None, what: str, **values: float) -> Room:
    rate = entry.scope.rate(entry.contract.quote)
    used = exposure.total(entry.scope, entry.others, symbol) + entry.reach * rate
    why = f"is {what}, with {entry.money(used)} held or reserved"
    return Room((most - used) / rate, most / rate, why, values | {"used": float(used)})


def _position(entry: Entry, bound: Decimal) -> Room:
    return _room_in(entry, bound, entry.signal.symbol, entry.money(bound), bound=float(bound))


def _exposure(entry: Entry, pct: Decimal) -> Room:
    equity = entry.scope.balance.capital
    what = f"{number(pct)}% of an equity of {entry.money(equity)}"
    return _room_in(entry, equity * pct / 100, None, what, bound=float(pct), equity=float(equity))


def _leverage(entry: Entry, times: Decimal) -> Room:
    equity = entry.scope.balance.capital
    what = f"{number(times)} times an equity of {entry.money(equity)}"
    return _room_in(entry, equity * times, None, what, bound=float(times), equity=float(equity))


def _risk(entry: Entry, pct: Decimal) -> Room | None:
    """What the trade holds already is at risk down to this stop too."""
    signal, contract = entry.signal, entry.contract
    price = exact(signal.price or 1.0)
    if signal.plan and signal.plan.stop_loss_pct:
        stop = price * (1 + signal.plan.stop_loss_pct / (-100 if signal.side == "buy" else 100))
    elif entry.plan.stop_loss:
        stop = exact(entry.plan.stop_loss)
    else:
        return None
    distance = abs(price - stop) / price
    lost = (
        distance / max(stop, _LOWEST_STOP) if contract.inverse else distance
    )  # by each 1 of notional
    equity = entry.scope.balance.capital
    whole = equity * pct / 100 / (lost * entry.scope.rate(contract.currency))
    why = (
        f"is {number(pct)}% of an equity of {entry.money(equity)}, at a stop "
        f"{number(distance * 100)}% away with {money(entry.reach, contract.quote)} held or reserved"
    )
    values = {"bound": float(pct), "equity": float(equity), "stop_pct": float(distance * 100)}
    return Room(whole - entry.reach, whole, why, values)


ROOMS: dict[str, Callable[[Entry, Decimal], Room | None]] = {
    "max_order": _order,
    "max_position": _position,
    "max_exposure_pct": _exposure,
    "max_leverage": _leverage,
    "risk_per_trade_pct": _risk,
}
