"""The books take each holding's facts in time order, whatever order they arrive in.

`is_late` judges one fact as it arrives, and `arrange` gives the order of many. Both read only the
facts, so a void puts the others back as if it had never come. A holding here is all that an agent
has of an asset, in any pair or contract.
"""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from ...schemas.base import Fact
from ...schemas.contracts import spelled_terms
from ...schemas.instruments import Instrument, Split
from ...schemas.social import Claim
from ...schemas.symbols import normal_asset, quote_of
from ...schemas.trading import Fill, Funding, Position
from ..corrections.records import MAX_TXS, Order
from .confirmations import normal_tx
from .instruments import own_key, stated_contract

ORDERED = frozenset({Fill, Position, Funding, Split, Instrument, Claim})

# A feed knows the money of a fill, and only its agent knows these.
_AGENTS_FIELDS = ("signal", "position_side", "closes", "reason", "tags", "stop_loss", "leverage")
_time = attrgetter("at")


class Arrival(NamedTuple):
    """A fact came at `place`, when the desk had this clock and gave claims this much `grace`."""

    place: int
    at: int
    fact: Fact
    clock: int
    grace: int


class Move(NamedTuple):
    """The fact from `place` is folded just before the first that came from `slot` on."""

    slot: int
    at: int  # 0 for an instrument, which comes first in its slot and leaves the clock alone
    place: int
    fact: Fact


@dataclass(slots=True)
class Arrangement:
    order: Order
    moves: dict[int, Move] = field(default_factory=dict)  # by place
    replaced: set[int] = field(default_factory=set)  # self-reported fills that a feed corrected
    is_whole: bool = True  # else some fact belongs before the first of those that were arranged


class _Reach(NamedTuple):
    """Says what a fact would go before, if any such fact is among those that `Order` has seen."""

    first: int | None  # none of them lies before this place; None if there is none
    replaces: tuple[int, ...] = ()
    is_repeat: bool = False  # it tells of a fill that is booked already


@lru_cache(maxsize=4096)
def _base(symbol: str) -> str:
    return spelled_terms(symbol).base.upper()


def _asset(order: Order, fact: Fact) -> str:
    symbol = fact.__dict__["symbol"]
    return _base(order.aliases.get(symbol, symbol))


def _holding(order: Order, fact: Fact) -> str:
    if type(fact) is Claim:
        return f"{fact.about or fact.agent}\0{_base(fact.symbol or '')}"
    return f"{fact.__dict__['agent']}\0{_asset(order, fact)}"


def _terms(fact: Instrument) -> str:
    """Spells all that an instrument says of money. Its lot changes no past trade."""
    contract = stated_contract(fact)
    contract = replace(contract, lot=None, multiplier=contract.multiplier.normalize())
    return repr((contract, sorted({*fact.aliases} - {fact.symbol})))


def _terms_key(fact: Instrument) -> str:
    return fact.symbol if fact.agent is None else own_key(fact.symbol, fact.agent)


def _tx(order: Order, fill: Fill) -> tuple[str, str]:
    """Gives what names a fill's transaction, and what a confirmation must agree with."""
    amounts = (amount.normalize() for amount in (fill.quantity, fill.price, fill.fee))
    symbol = order.aliases.get(fill.symbol, fill.symbol)
    asset = normal_asset(fill.fee_asset or quote_of(symbol)) if fill.fee else ""
    key = f"{fill.agent}\0{symbol}\0{fill.side}\0{normal_tx(fill)}"
    return key, " ".join(map(str, (*amounts, asset)))


def _reach(order: Order, arrival: Arrival) -> _Reach:
    fact, at = arrival.fact, arrival.at
    if type(fact) is Claim:
        return _Reach(None)
    if type(fact) is Instrument:
        known = order.terms.get(fact.symbol) or order.terms.get(_terms_key(fact))
        known = known or _terms(Instrument(time=0, symbol=fact.symbol))
        names = _names(order, fact) if known != _terms(fact) else ()
        traded = (order.symbols[name][0] for name in names if name in order.symbols)
        return _Reach(min(traded, default=None))
    asset = _asset(order, fact)
    if type(fact) is Split:
        marks = [order.assets.get(asset), order.splits.get(asset)]
        return _Reach(min((mark[0] for mark in marks if mark and mark[1] > at), default=None))
    holding = _holding(order, fact)
    marks = [order.holdings.get(holding), order.splits.get(asset)]
    firsts = [mark[0] for mark in marks if mark and mark[1] > at]
    claims = order.claims.get(holding)
    missed = claims is not None and type(fact) is not Funding and _missed(arrival, claims[1])
    if claims and missed:
        firsts.append(claims[0])
    replaces: tuple[int, ...] = ()
    if type(fact) is Fill and fact.tx:
        key, terms = _tx(order, fact)
        reported = order.txs.get(key)
        if fact.self_reported and reported == ():
            return _Reach(None, is_repeat=True)
        if reported and not fact.self_reported:
            same = [place for place, said in reported if said == terms]
            if same and not missed:
                return _Reach(None, tuple(same[:1]), is_repeat=True)
            replaces = tuple(same[:1] or (place for place, _ in reported))
    return _Reach(min([*firsts, *replaces], default=None), replaces)


def _names(order: Order, fact: Instrument) -> list[str]:
    """Lists the symbols that an instrument bears on: its own, and every alias it ever had."""
    former = (alias for alias, symbol in order.aliases.items() if symbol == fact.symbol)
    return [fact.symbol, *fact.aliases, *former]


def _missed(arrival: Arrival, claimed_at: int) -> bool:
    """Tells whether a claim's check should have seen this fact, and cannot see it any more."""
    return arrival.at < claimed_at or arrival.at <= claimed_at + arrival.grace < arrival.clock


def reach_of(order: Order, arrival: Arrival) -> int | None:
    """Gives a place that a late fact cannot go before, or None if the fact is not late."""
    return _reach(order, arrival).first


def is_late(order: Order, arrival: Arrival) -> bool:
    """Notes a fact that has just arrived, and tells whether it belongs before an earlier one."""
    return _note(order, arrival).first is not None


def _note(order: Order, arrival: Arrival) -> _Reach:
    reach, fact = _reach(order, arrival), arrival.fact

    def mark(marks: dict[str, tuple[int, int]], key: str) -> None:
        first, latest = marks.get(key, (arrival.place, arrival.at))
        marks[key] = first, max(latest, arrival.at)

    if type(fact) is Instrument:
        order.terms[_terms_key(fact)] = _terms(fact)
        _note_aliases(order, fact)
    elif type(fact) is Claim:
        if fact.is_checked:
            mark(order.claims, _holding(order, fact))
    elif not reach.is_repeat:
        mark(order.symbols, fact.__dict__["symbol"])
        if type(fact) is Split:
            mark(order.splits, _asset(order, fact))
        else:
            mark(order.assets, _asset(order, fact))
            mark(order.holdings, _holding(order, fact))
    if type(fact) is Fill and fact.tx and not (fact.self_reported and reach.is_repeat):
        key, terms = _tx(order, fact)
        left = tuple(each for each in order.txs.pop(key, ()) if each[0] not in reach.replaces)
        order.txs[key] = (*left[-99:], (arrival.place, terms)) if fact.self_reported else left
        if len(order.txs) > MAX_TXS:
            del order.txs[next(iter(order.txs))]
    return reach


def _note_aliases(order: Order, fact: Instrument) -> None:
    for alias in fact.aliases:
        order.aliases.setdefault(alias, fact.symbol)


def copied(order: Order) -> Order:
    return Order(*(dict(getattr(order, part.name)) for part in fields(Order)))


def arrange(before: Order, arrivals: Iterable[Arrival]) -> Arrangement:
    """Gives the order of the facts that arrived since the desk's `Order` was `before`."""
    arrivals, arranger = list(arrivals), _Arranger(before)
    for arrival in arrivals:
        if type(arrival.fact) is Instrument:  # an alias names the same holding from the start
            _note_aliases(arranger.result.order, arrival.fact)
    for arrival in arrivals:
        arranger.add(arrival)
    return arranger.result


class _Arranger:
    def __init__(self, before: Order) -> None:
        self.result = Arrangement(copied(before))
        self._before = before
        self._by_place: dict[int, Arrival] = {}
        # Each list is in time order, and a holding's is in the order of the fold as well.
        self._holdings: dict[str, list[Arrival]] = defaultdict(list)
        self._assets: dict[str, list[Arrival]] = defaultdict(list)
        self._splits: dict[str, list[Arrival]] = defaultdict(list)
        self._claims: dict[str, list[Arrival]] = defaultdict(list)
        self._instruments: dict[str, list[Arrival]] = defaultdict(list)

    def add(self, arrival: Arrival) -> None:
        order, fact = self.result.order, arrival.fact
        reach = _note(order, arrival)
        self._by_place[arrival.place] = arrival
        is_late = reach.first is not None
        if is_late and not self._is_within(arrival, reach):
            self.result.is_whole = False
        if type(fact) is Instrument:
            self._instruments[fact.symbol].append(arrival)
            if is_late:
                self._place_instrument(fact)
        elif type(fact) is Claim:
            if fact.is_checked:
                insort(self._claims[_holding(order, fact)], arrival, key=_time)
        elif not reach.is_repeat:
            asset, is_split = _asset(order, fact), type(fact) is Split
            if is_late and is_split:
                self._place_split(arrival, asset)
            elif is_late:
                self._place_in_holding(arrival, asset, reach.replaces)
            own = self._splits[asset] if is_split else self._holdings[_holding(order, fact)]
            insort(own, arrival, key=_time)
            insort(self._assets[asset], arrival, key=_time)

    def _is_within(self, arrival: Arrival, reach: _Reach) -> bool:
        if type(arrival.fact) is Instrument:
            names = _names(self.result.order, arrival.fact)
            return not any(name in self._before.symbols for name in names)
        earlier = replace(self._before, txs={}, aliases=self.result.order.aliases)
        is_known = all(place in self._by_place for place in reach.replaces)
        return is_known and _reach(earlier, arrival).first is None

    def _slot(self, arrival: Arrival) -> int:
        move = self.result.moves.get(arrival.place)
        return arrival.place if move is None else move.slot

    def _slot_after(self, arrival: Arrival) -> int:
        return self._slot(arrival) + (arrival.place not in self.result.moves)

    def _move(self, arrival: Arrival, slot: int, fact: Fact | None = None) -> None:
        moves = self.result.moves
        fact = fact or moves.get(arrival.place, arrival).fact
        moves[arrival.place] = Move(slot, arrival.at, arrival.place, fact)

    def _place_in_holding(self, arrival: Arrival, asset: str, replaces: tuple[int, ...]) -> None:
        fact, key = arrival.fact, _holding(self.result.order, arrival.fact)
        slots, least = [], 0
        for reported in filter(None, map(self._by_place.get, replaces)):
            slots.append(self._slot(reported))
            fact = _with_agents_fields(fact, reported.fact)
            self._holdings[key].remove(reported)
            self._assets[asset].remove(reported)
            self.result.replaced.add(reported.place)
            self.result.moves.pop(reported.place, None)
        for others in (self._holdings[key], self._splits[asset]):
            later = bisect_right(others, arrival.at, key=_time)
            slots += map(self._slot, others[later : later + 1])
            least = max(least, self._slot_after(others[later - 1])) if later else least
        claims = self._claims[key] if type(fact) is not Funding else []
        for claim in claims[bisect_right(claims, arrival.at - arrival.grace - 1, key=_time) :]:
            if _missed(arrival, claim.at):
                slots.append(claim.place + (arrival.at >= claim.at))
        if slots:
            self._move(arrival, max(min(slots), least), fact)

    def _place_split(self, split: Arrival, asset: str) -> None:
        """Agents' fills are in no common order, so an earlier one may have to come along."""
        others = self._assets[asset]
        later = bisect_right(others, split.at, key=_time)
        if later < len(others):
            slot = min(map(self._slot, others[later:]))
            for arrival in [*(a for a in others[:later] if self._slot(a) >= slot), split]:
                self._move(arrival, slot)

    def _place_instrument(self, fact: Instrument) -> None:
        """The symbol's earlier instruments come along, so that the last has the last word."""
        names = set(_names(self.result.order, fact))
        traded = [a for a in self._by_place.values() if _is_traded(a.fact, names)]
        if not traded:
            return
        first = min(traded, key=self._slot)
        slot, moves = self._slot(first), self.result.moves
        for each in self._instruments[fact.symbol]:
            if self._slot(each) >= slot:
                moves[each.place] = Move(slot, 0, each.place, each.fact)


def _is_traded(fact: Fact, symbols: set[str]) -> bool:
    return type(fact) not in (Claim, Instrument) and fact.__dict__["symbol"] in symbols


def _with_agents_fields(confirmed: Fact, reported: Fact) -> Fact:
    lacks = (name for name in _AGENTS_FIELDS if confirmed.__dict__[name] is None)
    update = {name: reported.__dict__[name] for name in lacks}
    return confirmed.model_copy(update={**update, "id": confirmed.identity()})
