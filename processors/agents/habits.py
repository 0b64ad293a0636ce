"""An agent's real trades are summed by what they had in common, one currency at a time."""

from ...schemas.buckets import buckets_of
from ...schemas.times import DAY
from ...schemas.trading import Outcome
from ..core.step import Closed, FoldStep
from ..ledger.holdings import credit
from .records import MAX_GROUPS, MAX_HABIT_CURRENCIES, Habits, Results


def on_closed(step: FoldStep, closed: Closed) -> None:
    agent, outcome = closed.agent, closed.outcome
    if outcome.shadow:
        return
    if (outcome.exit_reason or "").casefold().startswith("liquidat"):
        agent.liquidations += 1
        credit(agent.liquidated, outcome.currency, outcome.pnl)
    if outcome.currency not in agent.habits:
        if len(agent.habits) == MAX_HABIT_CURRENCIES:
            return
        agent.habits[outcome.currency] = Habits()
    habits = agent.habits[outcome.currency]
    _add(habits.all, outcome)
    for by, value in _groups(outcome):
        _add(_group(habits, by, value, step.at), outcome)
    if outcome.pnl < 0:
        habits.losses += 1
        habits.lost += outcome.pnl


def _add(results: Results, outcome: Outcome) -> None:
    results.trades += 1
    results.wins += outcome.pnl > 0
    results.pnl += outcome.pnl
    if outcome.opened_at // DAY > results.last_entry_day:
        results.last_entry_day = outcome.opened_at // DAY
        results.entry_days += 1
    days, pnl = results.days, float(outcome.pnl)
    if outcome.closed_at // DAY != days.day:
        days.day, days.pnl, days.trades = outcome.closed_at // DAY, 0.0, 0
    days.pnl_pnl += pnl * (2 * days.pnl + pnl)
    days.pnl_trades += days.pnl + pnl * (days.trades + 1)
    days.trades_trades += 2 * days.trades + 1
    days.pnl += pnl
    days.trades += 1


def _groups(outcome: Outcome) -> list[tuple[str, str]]:
    """Names the groups of a trade as the report does."""
    features = vars(outcome.features) if outcome.features else {}
    groups = [
        (by, bucket.label)
        for by, value in features.items()
        if value is not None and by != "agent"
        for bucket in buckets_of(by, value)
    ]
    return [*groups, ("exit_reason", outcome.exit_reason)] if outcome.exit_reason else groups


def _group(habits: Habits, by: str, value: str, now: int) -> Results:
    """Past the bound, the group with the least money goes. Later ones say when they began."""
    groups = habits.groups.setdefault(by, {})
    if value not in groups:
        is_full = len(groups) == MAX_GROUPS
        if is_full:
            del groups[min(groups, key=lambda name: groups[name].pnl.copy_abs())]
        groups[value] = Results(since=now if is_full else None)
    return groups[value]
