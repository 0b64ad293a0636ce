"""An entry is held against every limit that is set. The tightest bound on its size cuts it."""

from decimal import ROUND_DOWN, Context, Decimal
from typing import Literal, NamedTuple

from ...schemas.amounts import ZERO, exact, rounded
from ...schemas.decisions import GateResult
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..core.wording import money
from ..decisions.records import SignalRecord
from ..ledger.accounting import notional_of
from ..ledger.instruments import contract_of
from ..ledger.records import Contract, StatedPlan
from .entry import Entry
from .halts import why_halted
from .objections import objections
from .records import Trip
from .rooms import ROOMS, Room
from .scopes import NoPrice, Scope, scopes_of

LIMIT, HALTED = "limit", "halted"
SECTIONS = ("limits", "desk_limits")  # of the policy, whose keys are the codes of findings

_DOWN = Context(prec=12, rounding=ROUND_DOWN)
_CRUMB = Decimal("1e-9")  # of a bound: what rounding leaves of it is no room


class LimitFinding(NamedTuple):
    """`size` is what may be entered, and `code` is the policy key that refused or cut it."""

    gate: GateResult
    size: Decimal | None
    code: str | None = None
    trip: tuple[Scope, Trip] | None = None  # the refusal trips `entries_per_hour`

    @property
    def refusal(self) -> str | None:
        return self.gate.gate if self.gate.result == "refused" else None


def check(
    state: DeskState,
    agent: AgentRecord,
    signal: SignalRecord,
    size: Decimal | None,
    plan: StatedPlan | None,
    contract: Contract | None = None,
) -> LimitFinding | None:
    """Judges an entry of this size, and changes nothing. It gives None if nothing is set.

    A fill gives its own `contract`, since a ticket's size may be in another currency.
    """
    if why := why_halted(state, agent):
        return LimitFinding(GateResult(gate=HALTED, result="refused", detail=why), ZERO, HALTED)
    contract = contract or contract_of(state, signal.symbol, agent.name)
    tightest: tuple[str, Room] | None = None
    scopes = scopes_of(state, agent, contract.currency)
    for scope in scopes:
        entry = Entry(scope, agent, signal, plan or StatedPlan(), contract)
        if objection := next(objections(entry), None):
            key, trip = scope.key(objection.limit), objection.trip
            finding = _finding("refused", key, objection.why, objection.values, ZERO)
            return finding._replace(trip=(scope, trip) if trip else None)
        for limit, room_under in ROOMS.items():
            bound = getattr(scope.bounds, limit, None)
            try:
                room = None if bound is None else room_under(entry, Decimal(str(bound)))
            except NoPrice as lack:
                return _finding("refused", scope.key(limit), f"cannot be judged: {lack}", {}, ZERO)
            if room and (tightest is None or room.size < tightest[1].size):
                tightest = scope.key(limit), room
    if tightest is not None:
        return _fitted(*tightest, size, contract, signal.price)
    passed = GateResult(gate=LIMIT, result="passed", detail="it is within the limits")
    return LimitFinding(passed, size) if scopes else None


def _fitted(
    key: str, room: Room, size: Decimal | None, contract: Contract, price: float | None
) -> LimitFinding:
    fits = max(rounded(_DOWN.plus(room.size)), ZERO)
    values, spelled = room.values | {"room": float(fits)}, money(fits, contract.quote, down=True)
    if size is not None and size <= room.size:
        detail = f"it is within the limits, of which {key} leaves the least room: {spelled}"
        return LimitFinding(
            GateResult(gate=LIMIT, result="passed", detail=detail, values=values), size
        )
    lot = notional_of(contract, contract.lot, exact(price)) if contract.lot and price else ZERO
    if fits <= max(room.whole * _CRUMB, ZERO) or fits < lot:
        left = f"{spelled}, less than one lot" if ZERO < fits < lot else "no room"
        return _finding("refused", key, f"{room.why}, which leaves {left}", values, ZERO)
    return _finding("cut", key, f"{room.why}, which cuts the entry to {spelled}", values, fits)


def _finding(
    result: Literal["refused", "cut"], key: str, why: str, values: dict[str, float], size: Decimal
) -> LimitFinding:
    gate = GateResult(gate=LIMIT, result=result, detail=f"{key} {why}", values=values)
    return LimitFinding(gate, size, key)
