"""Halts and limits come before every other gate, and have the last word after a wait."""

from decimal import Decimal

from ...core.step import FoldStep
from ...ledger.records import StatedPlan
from ...limits import checks, losses, trips
from ...limits.checks import Ruling
from ...limits.scopes import is_braked
from ..records import SignalRecord


def limit(
    step: FoldStep, signal: SignalRecord, size: Decimal | None, plan: StatedPlan | None
) -> Ruling | None:
    """Judges an entry of this size. It gives None where there is neither a limit nor a halt."""
    agent = step.agent(signal.agent)
    if not is_braked(step.state, agent):
        return None
    agent.limits.has_asked = True
    losses.watch_desk(step)  # No tick values the sum when only a rate between accounts moves.
    ruling = checks.check(step.state, agent, signal, size, plan)
    if ruling and ruling.trip and "entries_per_hour" not in ruling.trip[0].trips:
        trips.trip(step, ruling.trip[0], "entries_per_hour", ruling.trip[1])
    return ruling
