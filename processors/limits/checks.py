"""An entry is held against every limit that is set. The tightest bound on its size cuts it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import ROUND_DOWN, Context, Decimal
from functools import cached_property
from typing import Literal, NamedTuple

from ...schemas.amounts import ZERO, exact, rounded
from ...schemas.decisions import GateResult
from ...schemas.policy import LimitsPolicy
from ...schemas.times import HOUR, SECOND
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..core.wording import moment, money, number
from ..decisions.records import SignalRecord
from ..ledger.accounting import notional_of
from ..ledger.instruments import contract_of
from ..ledger.records import Contract, StatedPlan
from ..ledger.valuation import Valuation
from ..market.prices import priced_market
from ..market.rates import rate_of
from . import exposure, reservations
from .exposure import Commitment, Place
from .halts import why_halted
from .records import MAX_RESERVATIONS, Trip
from .scopes import NoPrice, Scope, scopes_of

LIMIT, HALTED = "limit", "halted"

_DOWN = Context(prec=12, rounding=ROUND_DOWN)
_CRUMB = Decimal("1e-9")  # of a bound: what rounding leaves of it is no room
_NEEDS_EQUITY = ("max_exposure_pct", "max_leverage", "daily_loss_pct", "drawdown_pct")


class Ruling(NamedTuple):
    """`size` is what may be entered, and `code` is the policy key that refused or cut it."""

    gate: GateResult
    size: Decimal | None
    code: str | None = None
    trip: tuple[Scope, Trip] | None = None  # the refusal trips `entries_per_hour`

    @property
    def refusal(self) -> str | None:
        return self.gate.gate if self.gate.result == "refused" else None


class _Objection(NamedTuple):
    limit: str
    why: str
    values: dict[str, float]
    trip: Trip | None = None


class _Room(NamedTuple):
    """A bound leaves room for an entry of this `size`, in the symbol's quote currency."""

    size: Decimal
    whole: Decimal  # the size that it would leave with nothing held or reserved
    why: str
    values: dict[str, float]


@dataclass
class _Entry:
    scope: Scope
    agent: AgentRecord
    signal: SignalRecord
    plan: StatedPlan
    contract: Contract

    @cached_property
    def _commitments(self) -> dict[Place, Commitment]:
        return exposure.commitments(self.scope, self.signal)

    @property
    def _place(self) -> Place:
        return Place(self.agent.name, self.signal.symbol, self.signal.position_side)

    @property
    def own(self) -> Commitment | None:
        return self._commitments.get(self._place)

    @cached_property
    def others(self) -> dict[Place, Commitment]:
        return {place: each for place, each in self._commitments.items() if place != self._place}

    @property
    def reach(self) -> Decimal:
        """Gives how far its position may lie on its side before this entry adds to it."""
        own, side = self.own or Commitment(), self.signal.side
        against = -own.held if side == "buy" else own.held
        return own.reach(side) + max(against, self.signal.reducing)

    def money(self, amount: Decimal) -> str:
        return money(amount, self.scope.currency)


def check(
    state: DeskState,
    agent: AgentRecord,
    signal: SignalRecord,
    size: Decimal | None,
    plan: StatedPlan | None,
) -> Ruling | None:
    """Judges an entry of this size, and changes nothing. It gives None if nothing is set."""
    if why := why_halted(state, agent):
        return Ruling(GateResult(gate=HALTED, result="refused", detail=why), ZERO, HALTED)
    contract = contract_of(state, signal.symbol, agent.name)
    tightest: tuple[str, _Room] | None = None
    scopes = scopes_of(state, agent, contract.currency)
    for scope in scopes:
        entry = _Entry(scope, agent, signal, plan or StatedPlan(), contract)
        if objection := next(_objections(entry), None):
            key, trip = scope.key(objection.limit), objection.trip
            ruling = _ruling("refused", key, objection.why, objection.values, ZERO)
            return ruling._replace(trip=(scope, trip) if trip else None)
        for limit, room_under in _ROOMS.items():
            bound = getattr(scope.bounds, limit, None)
            try:
                room = None if bound is None else room_under(entry, Decimal(str(bound)))
            except NoPrice as lack:
                return _ruling("refused", scope.key(limit), f"cannot be judged: {lack}", {}, ZERO)
            if room and (tightest is None or room.size < tightest[1].size):
                tightest = scope.key(limit), room
    if tightest is not None:
        return _fitted(*tightest, size, contract, signal.price)
    passed = GateResult(gate=LIMIT, result="passed", detail="it is within the limits")
    return Ruling(passed, size) if scopes else None


def _fitted(
    key: str, room: _Room, size: Decimal | None, contract: Contract, price: float | None
) -> Ruling:
    fits = max(rounded(_DOWN.plus(room.size)), ZERO)
    values, spelled = room.values | {"room": float(fits)}, money(fits, contract.quote)
    if size is not None and size <= room.size:
        detail = f"it is within the limits, of which {key} leaves the least room: {spelled}"
        return Ruling(GateResult(gate=LIMIT, result="passed", detail=detail, values=values), size)
    lot = notional_of(contract, contract.lot, exact(price)) if contract.lot and price else ZERO
    if fits <= max(room.whole * _CRUMB, ZERO) or fits < lot:
        left = f"{spelled}, less than one lot" if ZERO < fits < lot else "no room"
        return _ruling("refused", key, f"{room.why}, which leaves {left}", values, ZERO)
    return _ruling("cut", key, f"{room.why}, which cuts the entry to {spelled}", values, fits)


def _ruling(
    result: Literal["refused", "cut"], key: str, why: str, values: dict[str, float], size: Decimal
) -> Ruling:
    gate = GateResult(gate=LIMIT, result=result, detail=f"{key} {why}", values=values)
    return Ruling(gate, size, key)


# Limits that refuse


def _objections(entry: _Entry) -> Iterator[_Objection]:
    scope, bounds = entry.scope, entry.scope.bounds
    for limit, trip in scope.trips.items():
        if limit != "entries_per_hour":  # That is counted anew, since a refused review frees one.
            yield _Objection(limit, trip.message, {"value": trip.value, "bound": trip.bound})
    if isinstance(bounds, LimitsPolicy):
        yield from _unlisted(entry, bounds)
        yield from _stale(entry, bounds)
        yield from _unprotected(entry, bounds)
    yield from _unvalued(entry)
    leverage, most = entry.plan.leverage, bounds.max_leverage
    if most is not None and leverage is not None and leverage > most:
        why = f"is {number(most)}, and the order's leverage is {number(leverage)}"
        yield _Objection("max_leverage", why, {"value": leverage, "bound": most})
    if bounds.max_open_trades is not None and not entry.own:
        most, count = bounds.max_open_trades, len(entry.others)
        if count >= most:
            why = f"is {most}, and {scope.subject} has {count} open or reserved"
            yield _Objection("max_open_trades", why, {"value": count, "bound": most})
    if bounds.entries_per_hour is not None:
        yield from _too_often(entry, bounds.entries_per_hour)
    reserved = entry.agent.limits.reserved
    if len(reserved) >= MAX_RESERVATIONS and entry.signal.id not in reserved:
        count = sum(1 for _ in reservations.standing(scope.state, entry.agent))
        if count >= MAX_RESERVATIONS:
            why = f"has not run out for {count:,} orders; report their fills or failures"
            yield _Objection("reserve_s", why, {"value": count, "bound": MAX_RESERVATIONS})


def _unlisted(entry: _Entry, limits: LimitsPolicy) -> Iterator[_Objection]:
    aliases, symbol = entry.scope.state.aliases, entry.signal.symbol
    listed = limits.symbols.split(",") if limits.symbols else [symbol]
    if all(aliases.get(name, name) != symbol for name in listed):
        yield _Objection("symbols", f"does not list {symbol}", {})


def _stale(entry: _Entry, limits: LimitsPolicy) -> Iterator[_Objection]:
    if limits.stale_s is None:
        return
    for name, at in _prices_used(entry, limits):
        if at is None:
            why = f"is {limits.stale_s}, and {name} has had no tick; send its prices"
            yield _Objection("stale_s", why, {"bound": limits.stale_s})
        elif (age_s := (entry.scope.state.clock - at) / SECOND) > limits.stale_s:
            why = f"is {limits.stale_s}, and the price of {name} is {number(age_s)} s old"
            yield _Objection("stale_s", why, {"value": age_s, "bound": limits.stale_s})


def _prices_used(entry: _Entry, limits: LimitsPolicy) -> Iterator[tuple[str, int | None]]:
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


def _unprotected(entry: _Entry, limits: LimitsPolicy) -> Iterator[_Objection]:
    if entry.signal.plan and entry.signal.plan.stop_loss_pct:
        return
    stop, price, side = entry.plan.stop_loss, entry.signal.price, entry.signal.side
    limit = "require_stop" if limits.require_stop else "risk_per_trade_pct"
    if stop is None:
        if limits.require_stop:
            yield _Objection(limit, "is set, and the order has no stop_loss", {})
    elif not getattr(limits, limit):
        return
    elif price is None:
        yield _Objection(limit, "cannot be judged: the stop has no price; state the signal's", {})
    elif stop >= price if side == "buy" else stop <= price:
        why = f"cannot be judged: a stop at {number(stop)} protects no {side} at {number(price)}"
        yield _Objection(limit, why, {"price": price, "stop_loss": stop})


def _unvalued(entry: _Entry) -> Iterator[_Objection]:
    """A limit on losses needs the equity, and has none to measure against once that is gone."""
    for limit in ("daily_loss_pct", "drawdown_pct"):
        if getattr(entry.scope.bounds, limit) is not None:
            try:
                equity = entry.scope.balance.equity
            except NoPrice as lack:
                yield _Objection(limit, f"cannot be judged: {lack}", {})
            else:
                if equity <= 0:
                    why = f"cannot be judged: the equity is {entry.money(equity)}; state the cash"
                    yield _Objection(limit, why, {"equity": float(equity)})


def _too_often(entry: _Entry, most: int) -> Iterator[_Objection]:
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
        yield _Objection("entries_per_hour", why, {"value": len(times), "bound": most}, trip)


# Limits that cut


def _order(entry: _Entry, bound: Decimal) -> _Room:
    size = bound / entry.scope.rate(entry.contract.quote)
    return _Room(size, size, f"is {entry.money(bound)}", {"bound": float(bound)})


def _room_in(entry: _Entry, most: Decimal, symbol: str | None, what: str, **values: float) -> _Room:
    rate = entry.scope.rate(entry.contract.quote)
    used = exposure.total(entry.scope, entry.others, symbol) + entry.reach * rate
    why = f"is {what}, with {entry.money(used)} held or reserved"
    return _Room((most - used) / rate, most / rate, why, values | {"used": float(used)})


def _position(entry: _Entry, bound: Decimal) -> _Room:
    return _room_in(entry, bound, entry.signal.symbol, entry.money(bound), bound=float(bound))


def _exposure(entry: _Entry, pct: Decimal) -> _Room:
    equity = entry.scope.balance.capital
    what = f"{number(pct)}% of an equity of {entry.money(equity)}"
    return _room_in(entry, equity * pct / 100, None, what, bound=float(pct), equity=float(equity))


def _leverage(entry: _Entry, times: Decimal) -> _Room:
    equity = entry.scope.balance.capital
    what = f"{number(times)} times an equity of {entry.money(equity)}"
    return _room_in(entry, equity * times, None, what, bound=float(times), equity=float(equity))


def _risk(entry: _Entry, pct: Decimal) -> _Room | None:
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
    lost = distance / max(stop, _CRUMB) if contract.inverse else distance  # by each 1 of notional
    equity = entry.scope.balance.capital
    whole = equity * pct / 100 / (lost * entry.scope.rate(contract.currency))
    why = (
        f"is {number(pct)}% of an equity of {entry.money(equity)}, at a stop "
        f"{number(distance * 100)}% away with {money(entry.reach, contract.quote)} held or reserved"
    )
    values = {"bound": float(pct), "equity": float(equity), "stop_pct": float(distance * 100)}
    return _Room(whole - entry.reach, whole, why, values)


_ROOMS: dict[str, Callable[[_Entry, Decimal], _Room | None]] = {
    "max_order": _order,
    "max_position": _position,
    "max_exposure_pct": _exposure,
    "max_leverage": _leverage,
    "risk_per_trade_pct": _risk,
}
