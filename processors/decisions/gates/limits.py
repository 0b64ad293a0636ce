"""Halts and limits come before every other gate, and have the last word after a wait."""

from decimal import Decimal

from ...core.step import FoldStep
from ...ledger.records import Contract, StatedPlan
from ...limits import checks, losses, trips
from ...limits.checks import LimitFinding
from ...limits.scopes import is_braked
from ..records import SignalRecord


def limit(
    step: FoldStep,
    signal: SignalRecord,
    size: Decimal | None,
    plan: StatedPlan | None,
    contract: Contract | None = None,
) -> LimitFinding | None:
    """Judges an entry of this size. It gives None where there is neither a limit nor a halt."""
    agent = step.agent(signal.agent)
    if not is_braked(step.state, agent):
        return None
    agent.limits.has_asked = True
    losses.watch_desk(step)  # No tick values the sum when only a rate between accounts moves.
    finding = checks.check(step.state, agent, signal, size, plan, contract)
    if finding and finding.trip and "entries_per_hour" not in finding.trip[0].trips:
        trips.trip(step, finding.trip[0], "entries_per_hour", finding.trip[1])
    return finding
