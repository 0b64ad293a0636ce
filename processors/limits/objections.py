"""These limits refuse an entry, whatever its size."""

from collections.abc import Iterator
from typing import NamedTuple

from ...schemas.addresses import without_chains
from ...schemas.policy import LimitsPolicy
from ...schemas.times import HOUR, SECOND
from ..core.wording import moment, number
from ..ledger.valuation import Valuation
from ..market.prices import priced_market
from ..market.rates import rate_of
from . import reservations
from .entry import Entry
from .records import MAX_RESERVATIONS, Trip
from .scopes import NoPrice

_NEEDS_EQUITY = ("max_exposure_pct", "max_leverage", "daily_loss_pct", "drawdown_pct")


class Objection(NamedTuple):
    limit: str
    why: str
    values: dict[str, float]
    trip: Trip | None = None


def objections(entry: Entry) -> Iterator[Objection]:
    scope, bounds = entry.scope, entry.scope.bounds
    for limit, trip in scope.trips.items():
        if limit != "entries_per_hour":  # That is counted anew, since a refused review frees one.
            yield Objection(limit, trip.message, {"value": trip.value, "bound": trip.bound})
    if isinstance(bounds, LimitsPolicy):
        yield from _unlisted(entry, bounds)
        yield from _stale(entry, bounds)
        yield from _unprotected(entry, bounds)
    yield from _unvalued(entry)
    leverage, most = entry.plan.leverage, bounds.max_leverage
    if most is not None and leverage is not None and leverage > most:
        why = f"is {number(most)}, and the order's leverage is {number(leverage)}"
        yield Objection("max_leverage", why, {"value": leverage, "bound": most})
    if bounds.max_open_trades is not None and not entry.own:
        most, count = bounds.max_open_trades, len(entry.others)
        if count >= most:
            why = f"is {most}, and {scope.subject} has {count} open or reserved"
            yield Objection("max_open_trades", why, {"value": count, "bound": most})
    if bounds.entries_per_hour is not None:
        yield from _too_often(entry, bounds.entries_per_hour)
    reserved = entry.agent.limits.reserved
    if len(reserved) >= MAX_RESERVATIONS and entry.signal.id not in reserved:
        count = sum(1 for _ in reservations.open_orders(scope.state, entry.agent))
        if count >= MAX_RESERVATIONS:
            why = f"has not run out for {count:,} orders; report their fills or failures"
            yield Objection("reserve_s", why, {"value": count, "bound": MAX_RESERVATIONS})


def _unlisted(entry: Entry, limits: LimitsPolicy) -> Iterator[Objection]:
    aliases, symbol = entry.scope.state.aliases, entry.signal.symbol
    listed = limits.symbols.split(",") if limits.symbols else [symbol]
    if all(aliases.get(name, name) not in (symbol, without_chains(symbol)) for name in listed):
        yield Objection("symbols", f"does not list {symbol}", {})


def _stale(entry: Entry, limits: LimitsPolicy) -> Iterator[Objection]:
    if limits.stale_s is None:
        return
    for name, at in _prices_used(entry, limits):
        if at is None:
            why = f"is {limits.stale_s}, and {name} has had no tick; send its prices"
            yield Objection("stale_s", why, {"bound": limits.stale_s})
        elif (age_s := (entry.scope.state.clock - at) / SECOND) > limits.stale_s:
            why = f"is {limits.stale_s}, and the price of {name} is {number(age_s)} s old"
            yield Objection("stale_s", why, {"value": age_s, "bound": limits.stale_s})


def _prices_used(entry: Entry, limits: LimitsPolicy) -> Iterator[tuple[str, int | None]]:
    """Gives the time of the symbol's last tick, and of every price that its limits rest on."""
    state, currency, quote = entry.scope.state, entry.scope.currency, entry.contract.quote
    market = priced_market(state, entry.signal.symbol)
    yield entry.signal.symbol, market.priced_at if market else None
    if quote != currency and (rate := rate_of(state, quote, currency)):
        yield f"{quote} in {currency}", rate.at
    sections = (limits, state.policy.desk_limits)
    if limits.risk_per_trade_pct or any(
        getattr(section, name) is not None for section in sections for name in _NEEDS_EQUITY
    ):
        value = Valuation(state, entry.agent)
        yield from ((trade.symbol, mark.at) for trade, mark in value.marks)
        yield from ((f"{a} in {currency}", rate.at) for a, rate in value.rates.items() if rate)


def _unprotected(entry: Entry, limits: LimitsPolicy) -> Iterator[Objection]:
    if entry.signal.plan and entry.signal.plan.stop_loss_pct:
        return
    stop, price, side = entry.plan.stop_loss, entry.signal.price, entry.signal.side
    limit = "require_stop" if limits.require_stop else "risk_per_trade_pct"
    if stop is None:
        if limits.require_stop:
            yield Objection(limit, "is set, and the order has no stop_loss", {})
    elif not getattr(limits, limit):
        return
    elif price is None:
        yield Objection(limit, "cannot be judged: the stop has no price; state the signal's", {})
    elif stop >= price if side == "buy" else stop <= price:
        why = f"cannot be judged: a stop at {number(stop)} protects no {side} at {number(price)}"
        yield Objection(limit, why, {"price": price, "stop_loss": stop})


def _unvalued(entry: Entry) -> Iterator[Objection]:
    """A limit on losses needs the equity, and has none to measure against once that is gone."""
    for limit in ("daily_loss_pct", "drawdown_pct"):
        if getattr(entry.scope.bounds, limit) is not None:
            try:
                equity = entry.scope.balance.equity
            except NoPrice as lack:
                yield Objection(limit, f"cannot be judged: {lack}", {})
            else:
                if equity <= 0:
                    why = f"cannot be judged: the equity is {entry.money(equity)}; state the cash"
                    yield Objection(limit, why, {"equity": float(equity)})


def _too_often(entry: Entry, most: int) -> Iterator[Objection]:
    scope = entry.scope
    times = sorted(
        at
        for agent in scope.agents
        for signal, at in reservations.entries_of(scope.state, agent).items()
        if signal != entry.signal.id
    )
    if len(times) >= most:
        why = f"is {most}, and {scope.subject} has made {len(times)} in the last hour"
        trip = None
        if most:
            until = times[-most] + HOUR
            why += f"; no entry until {moment(until)}"
            trip = Trip(len(times), most, until, why)
        yield Objection("entries_per_hour", why, {"value": len(times), "bound": most}, trip)
