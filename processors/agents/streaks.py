"""An agent's streak can be told for any recent time, in whatever order its trades were reported."""

from bisect import bisect_left, bisect_right
from operator import itemgetter

from ..core.step import Closed, FoldStep
from .records import MAX_STREAKS, AgentRecord

_TIME = itemgetter(0)


def extended(streak: int, result: float) -> int:
    """Gives the streak after one more trade. One that breaks even ends it."""
    return max(streak, 0) + 1 if result > 0 else min(streak, 0) - 1 if result < 0 else 0


def streak_before(agent: AgentRecord, at: int) -> int | None:
    """Leaves out a trade closed at that very time, which in a backtest is later in the bar."""
    place = bisect_left(agent.streaks, at, key=_TIME)
    return agent.streaks[place - 1][1] if place else None


def on_closed(_: FoldStep, closed: Closed) -> None:
    outcome, streaks = closed.outcome, closed.agent.streaks
    place = bisect_right(streaks, outcome.closed_at, key=_TIME)
    if outcome.shadow or not place:
        return
    streaks.insert(place, (outcome.closed_at, extended(streaks[place - 1][1], float(outcome.pnl))))
    for later in range(place + 1, len(streaks)):
        closed_at, was = streaks[later]
        now = extended(streaks[later - 1][1], was)
        if now == was:
            break
        streaks[later] = closed_at, now
    del streaks[:-MAX_STREAKS]
