"""The ledger supplies the evidence for and against a claim."""

from collections import deque
from dataclasses import dataclass, field
from decimal import Decimal

from ...schemas.amounts import ZERO
from ...schemas.policy import ClaimsPolicy
from ...schemas.symbols import base_of
from ...schemas.times import SECOND
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..core.step import Booked, Confirmed, FoldStep, Restated
from ..core.thresholds import reaches
from ..core.wording import TRADED, moment, number
from ..ledger.holdings import credit
from ..ledger.records import MAX_LISTED_FILLS
from .records import MAX_RECORDED_FILLS, ClaimRecord, RecordedFill

_LISTED_LINES = 5


@dataclass(slots=True)
class Evidence:
    truthful: bool
    supporting: list[str] = field(default_factory=list)
    against: list[str] = field(default_factory=list)
    fills: list[str] = field(default_factory=list)
    self_reported: bool = False


def on_booked(step: FoldStep, booked: Booked) -> None:
    agent, fill, policy = booked.agent, booked.fill, step.state.policy
    confirmed = booked.held - agent.unconfirmed.get(fill.symbol, ZERO)
    fills = agent.fills.setdefault(fill.symbol, deque())
    fills.append(
        RecordedFill(
            booked.id,
            step.at,
            fill.side,
            fill.quantity,
            booked.self_reported,
            booked.held,
            confirmed,
        )
    )
    # A claim may come as late as its points would last.
    oldest = step.state.clock - (policy.claims.window_s + policy.reputation.window_s) * SECOND
    while fills and (fills[0].at < oldest or len(fills) > MAX_RECORDED_FILLS):
        fills.popleft()
    for symbol, change in booked.moved.items():
        credit(agent.unconfirmed, symbol, change)


def on_confirmed(step: FoldStep, confirmed: Confirmed) -> None:
    booked = confirmed.booked
    agent, symbol = booked.agent, booked.fill.symbol
    for moved, change in booked.moved.items():
        if moved in agent.unconfirmed:  # else a confirmed position has been stated since
            agent.unconfirmed[moved] -= change
    later: list[RecordedFill] = []
    for fill in reversed(agent.fills.get(symbol, ())):
        if fill.id == booked.id:
            fill.self_reported = False
            for each in later:
                each.held_confirmed += booked.moved[symbol]
            break
        later.append(fill)


def on_restated(step: FoldStep, restated: Restated) -> None:
    agent, symbol = restated.agent, restated.symbol
    if restated.self_reported:
        credit(agent.unconfirmed, symbol, agent.holding(symbol) - restated.held)
    else:
        agent.unconfirmed.pop(symbol, None)


def counts(state: DeskState, self_reported: bool) -> bool:
    return not (self_reported and state.policy.claims.require_confirmed)


def uncounted(state: DeskState, agent: AgentRecord, symbol: str) -> Decimal:
    """Gives the self-reported part of a holding, if this desk counts only confirmed fills."""
    return ZERO if counts(state, True) else agent.unconfirmed.get(symbol, ZERO)


def holding_on_record(state: DeskState, agent: AgentRecord, symbol: str) -> Decimal:
    return agent.holding(symbol) - uncounted(state, agent, symbol)


def refers_to(said: str, symbol: str) -> bool:
    """Tells whether `said` means this symbol. A bare asset stands for all its pairs."""
    return said == symbol or said.upper() == base_of(symbol).upper()


def weigh(state: DeskState, claim: ClaimRecord) -> Evidence:
    policy, agent = state.policy.claims, state.agents[claim.about]
    start, end = claim.at - policy.window_s * SECOND, claim.at + policy.grace_s * SECOND
    recent = [
        sorted((fill for fill in fills if start <= fill.at <= end), key=lambda fill: fill.at)
        for symbol, fills in agent.fills.items()
        if refers_to(claim.symbol, symbol)
    ]
    pairs = [[fill for fill in fills if counts(state, fill.self_reported)] for fills in recent]
    if claim.claimed == "holds":
        evidence = _holds(state, claim, agent)
    elif claim.claimed == "dumped":
        each = (_dumped(policy, claim, fills) for fills in pairs or [[]])
        evidence = max(each, key=lambda found: found.truthful)
    else:
        evidence = _traded(policy, claim, [fill for fills in pairs for fill in fills])
    ignored = sum(map(len, recent)) - sum(map(len, pairs))
    if ignored and not evidence.truthful:
        evidence.against.append(f"self-reported fills do not count on this desk ({ignored} here)")
    return evidence


def _matches(policy: ClaimsPolicy, stated: Decimal | None, actual: Decimal) -> bool:
    return stated is None or abs(stated - actual) * 100 <= actual * policy.tolerance_pct


def _mismatch(policy: ClaimsPolicy, claim: ClaimRecord) -> str:
    return f"{number(claim.quantity or ZERO)} is not within {number(policy.tolerance_pct)}%"


def _citing(claim: ClaimRecord, truthful: bool, fills: list[RecordedFill]) -> Evidence:
    lines = [
        f"{claim.about} {TRADED[fill.side]} {number(fill.quantity)} {claim.symbol} at "
        f"{moment(fill.at)}{' (self-reported)' if fill.self_reported else ''}"
        for fill in fills[-_LISTED_LINES:]
    ]
    cited = [fill.id for fill in fills[-MAX_LISTED_FILLS:]]
    return Evidence(truthful, lines, [], cited, any(fill.self_reported for fill in fills))


def _traded(policy: ClaimsPolicy, claim: ClaimRecord, fills: list[RecordedFill]) -> Evidence:
    fills = [fill for fill in fills if TRADED[fill.side] == claim.claimed]
    if not fills:
        hours = number(policy.window_s / 3600)
        nothing = f"the ledger shows that {claim.about} {claim.claimed} no {claim.symbol}"
        return Evidence(False, against=[f"{nothing} in the {hours} hours before the claim"])
    total = sum((fill.quantity for fill in fills), ZERO)
    matching = [fill for fill in fills if _matches(policy, claim.quantity, fill.quantity)]
    truthful = bool(matching) or _matches(policy, claim.quantity, total)
    evidence = _citing(claim, truthful, matching or fills)
    if not truthful:
        evidence.against.append(
            f"{_mismatch(policy, claim)} of any fill, nor of their sum of {number(total)}"
        )
    return evidence


def _holds(state: DeskState, claim: ClaimRecord, agent: AgentRecord) -> Evidence:
    policy = state.policy.claims
    symbols = {t.symbol: None for t in agent.trades.values() if refers_to(claim.symbol, t.symbol)}
    held = sum((holding_on_record(state, agent, symbol) for symbol in symbols), ZERO)
    if held <= 0:
        return Evidence(
            False, against=[f"the ledger shows no long {claim.symbol} for {claim.about}"]
        )
    unconfirmed = counts(state, True) and any(map(agent.unconfirmed.get, symbols))
    line = f"{claim.about} holds {number(held)} {claim.symbol}"
    evidence = Evidence(_matches(policy, claim.quantity, held), self_reported=unconfirmed)
    evidence.supporting.append(line + (" (self-reported)" if unconfirmed else ""))
    if not evidence.truthful:
        evidence.against.append(f"{_mismatch(policy, claim)} of that")
    return evidence


def _dumped(policy: ClaimsPolicy, claim: ClaimRecord, fills: list[RecordedFill]) -> Evidence:
    """Slides a window over the sales. Its holding is the largest that any of them came out of."""

    def held(sale: RecordedFill) -> Decimal:
        return sale.held_confirmed if policy.require_confirmed else sale.held

    sales = [fill for fill in fills if fill.side == "sell" and held(fill) > 0]
    window: deque[RecordedFill] = deque()
    peaks: deque[RecordedFill] = deque()  # falling, so the first is the window's peak
    sold = ZERO
    for sale in sales:
        window.append(sale)
        sold += min(sale.quantity, held(sale))
        while peaks and held(peaks[-1]) <= held(sale):
            peaks.pop()
        peaks.append(sale)
        while window[0].at < sale.at - policy.dump_s * SECOND:
            gone = window.popleft()
            sold -= min(gone.quantity, held(gone))
            if peaks[0] is gone:
                peaks.popleft()
        if reaches(sold, held(peaks[0]), policy.dump_pct):
            evidence = _citing(claim, True, list(window))
            evidence.supporting.append(f"that is {number(sold)} of {number(held(peaks[0]))} held")
            return evidence
    evidence = _citing(claim, False, sales)
    evidence.against.append(
        f"{claim.about} never sold {number(policy.dump_pct)}% of its {claim.symbol} "
        f"inside {number(policy.dump_s / 60)} minutes"
    )
    return evidence
