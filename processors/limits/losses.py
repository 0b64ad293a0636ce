"""Losses trip their limits as they happen, whether a fill, a payment or a tick brings them."""

from contextlib import suppress
from decimal import Decimal

from ...schemas.amounts import ZERO, rounded
from ...schemas.halts import Resume
from ...schemas.policy import LimitsPolicy
from ...schemas.times import DAY, SECOND
from ..agents.records import AgentRecord
from ..core.policies import policy_of
from ..core.step import Closed, FoldStep, PolicyChanged, Revalued
from ..core.wording import moment, money, number, one_line
from ..ledger import account
from ..ledger.valuation import currency_of
from ..market.prices import served_by
from ..market.records import Market
from . import halts, trips
from .records import Member, Trip
from .scopes import NoPrice, Scope, agent_scope, desk_scope

_COOLDOWN_S = 3600  # where only `cooldown_losses` is set


def loss_pct(start: Decimal, equity: Decimal) -> Decimal:
    if equity >= start:
        return ZERO
    return 100 * (start - equity) / start if start > 0 else Decimal(100)


def on_revalued(step: FoldStep, revalued: Revalued) -> None:
    state, agent, equity = step.state, revalued.agent, revalued.figures.equity
    record = agent.account
    record.floor = None
    if policy_of(state, agent).limits.bounds_losses and equity is not None:
        start, peak = (equity if each is None else each for each in (record.day_start, record.peak))
        floor = _judge(step, agent_scope(state, agent), equity, start, peak)
        # A rise lifts the drawdown's floor unseen, so prices may use only half of the room.
        record.floor = None if floor is None else rounded((equity + floor) / 2)
    # At midnight the accounts start their day one by one, and their sum is of no one day.
    if step.bounds_desk_losses and record.is_active:
        watch_desk(step)


def _judge(
    step: FoldStep, scope: Scope, equity: Decimal, day_start: Decimal, peak: Decimal
) -> Decimal | None:
    """Trips what the equity has reached, and gives the equity at which the next limit would."""
    floors = []
    for limit, start in (("daily_loss_pct", day_start), ("drawdown_pct", peak)):
        bound = getattr(scope.bounds, limit)
        if bound is None or limit in scope.trips:
            continue
        lost = loss_pct(start, equity)
        if lost < bound:
            floors.append(start - start * bound / 100)
            continue
        value, fell = round(float(lost), 6), f"to {money(equity, scope.currency)}"
        message = f"is {number(bound)}%, and {scope.subject} is down {value:.2f}%"
        if limit == "daily_loss_pct":
            until = (step.state.clock // DAY + 1) * DAY
            message += f" today, from {money(start)} {fell}; no entry until {moment(until)}"
            trips.trip(step, scope, limit, Trip(value, float(bound), until, message))
        else:
            fell = f"from a peak of {money(start)} {fell}"
            message += f" {fell}; no entry until the owner resumes it"
            trips.trip(step, scope, limit, Trip(value, float(bound), None, message))
            reason = f"down {value:.2f}% {fell}, where {number(bound)}% is the limit"
            halts.halt(step, scope.name, scope.key(limit), reason)
    return max(floors, default=None)


def watch_desk(step: FoldStep) -> None:
    """Values the sum of the accounts, if a limit on its losses is set."""
    state = step.state
    if state.policy.desk_limits.bounds_losses:
        scope = desk_scope(state)
        with suppress(NoPrice):  # Its entries are refused meanwhile.
            equity, _, day_start = scope.balance
            _judge(step, scope, equity, day_start, _desk_peak(scope))


def _desk_peak(scope: Scope) -> Decimal:
    """An account that joins or leaves the sum is a transfer, and so moves no drawdown."""
    record, (equity, capital, _) = scope.state.limits, scope.balance
    gone, flow, members = dict(record.members), ZERO, {}
    for agent in scope.agents:
        now = Member(
            rounded(scope.balances[agent.name].equity), agent.account.paid_in, currency_of(agent)
        )
        members[agent.name] = now
        if (was := gone.get(agent.name)) and was.currency == now.currency:
            flow += (now.paid_in - gone.pop(agent.name).paid_in) * scope.rate(now.currency)
        else:
            flow += now.equity
    before = sum((member.equity for member in record.members.values()), ZERO)
    flow -= sum((member.equity for member in gone.values()), ZERO)
    if record.peak is None:
        peak = capital
    elif record.currency != scope.currency:
        peak = account.peak_after(record.peak, before, equity)
    else:
        peak = account.peak_after(record.peak, equity - flow, equity) if flow else record.peak
    record.peak, record.currency, record.members = (
        rounded(max(peak, capital)),
        scope.currency,
        members,
    )
    return record.peak


def on_price(step: FoldStep, market: Market, is_doubted: bool) -> None:
    """A wild price raises no peak. It may well be a real crash, so it does trip a limit."""
    for served in served_by(step.state, market) if is_doubted else ():
        for name in list(served.holders | served.bands):
            if step.agent(name).account.floor is not None:
                account.reprice(step, step.agent(name))
    watch_desk(step)


def on_closed(step: FoldStep, closed: Closed) -> None:
    """Every further loss of a streak starts the cooldown again."""
    agent, outcome = closed.agent, closed.outcome
    cooldown = cooldown_of(policy_of(step.state, agent).limits)
    if cooldown is None or agent.latest is None or agent.latest.outcome != outcome.id:
        return
    most, until = cooldown[0], outcome.closed_at + cooldown[1] * SECOND
    if -agent.streak >= most and until > step.state.clock:
        message = (
            f"is {most}, and {agent.name} has lost {-agent.streak} in a row; "
            f"no entry until {moment(until)}"
        )
        how = Trip(-agent.streak, most, until, message)
        trips.trip(step, agent_scope(step.state, agent), "cooldown_losses", how)


def cooldown_of(limits: LimitsPolicy) -> tuple[int, int] | None:
    """Gives the losses in a row that start a cooldown, and its seconds. Either key sets it."""
    if limits.cooldown_losses is None and limits.cooldown_s is None:
        return None
    return limits.cooldown_losses or 1, limits.cooldown_s or _COOLDOWN_S


def on_resume(step: FoldStep, fact: Resume) -> None:
    state = step.state
    agent = None if fact.agent is None else step.agent(fact.agent)
    scope = desk_scope(state) if agent is None else agent_scope(state, agent)
    halts.lift(step, fact.agent, fact.by, one_line(fact.reason))
    if "drawdown_pct" in scope.trips:
        trips.clear(step, scope, "drawdown_pct", "its peak is reset")
        if agent is None:
            state.limits.peak = None
            watch_desk(step)
        else:
            account.reset_peak(step, agent)


def on_policy(step: FoldStep, change: PolicyChanged) -> None:
    """A limit that is set on a loss already made trips at once."""
    state = step.state
    for agent in change.agents:
        if agent.limits.trips:
            _clear_raised(step, agent_scope(state, agent))
        _set_floor(step, agent)
    if state.limits.trips:
        _clear_raised(step, desk_scope(state))
    if not state.policy.desk_limits.bounds_losses:
        state.limits.peak, state.limits.members = None, {}
    watch_desk(step)


def _set_floor(step: FoldStep, agent: AgentRecord) -> None:
    record = agent.account
    is_bounded = policy_of(step.state, agent).limits.bounds_losses
    if record.peak is not None and (is_bounded or record.floor is not None):
        account.revalue(step, agent)


def _clear_raised(step: FoldStep, scope: Scope) -> None:
    for limit, trip in list(scope.trips.items()):
        bound = getattr(scope.bounds, limit)
        if limit == "cooldown_losses" and isinstance(scope.bounds, LimitsPolicy):
            bound = (cooldown_of(scope.bounds) or [None])[0]
        if trip.until is not None and (bound is None or bound > trip.value):
            trips.clear(step, scope, limit, "it was raised or unset")
