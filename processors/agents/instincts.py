"""A win strengthens the instincts that were active for it, and anything else weakens them."""

from decimal import Decimal
from typing import Literal

from ...schemas.agents import Instinct
from ...schemas.amounts import ZERO
from ...schemas.policy import Policy
from ..core.policies import policy_of
from ..core.step import Closed, FoldStep
from ..core.wording import listed
from ..ledger.holdings import credit
from .records import AgentRecord, InstinctRecord


def instinct_of(policy: Policy, agent: AgentRecord, name: str) -> InstinctRecord:
    if name in agent.instincts:
        return agent.instincts[name]
    return InstinctRecord(start=policy.instincts[name].start, score=policy.instincts[name].start)


def band_of(policy: Policy, score: Decimal) -> Literal["weak", "active", "strong"]:
    if score >= policy.learning.strong_from:
        return "strong"
    return "active" if score >= policy.learning.active_from else "weak"


def on_closed(step: FoldStep, closed: Closed) -> None:
    outcome, policy = closed.outcome, policy_of(step.state, closed.agent)
    if outcome.shadow:
        return
    won = outcome.pnl > 0
    change = policy.learning.step if won else -policy.learning.step
    for name in outcome.instincts:
        instinct = closed.agent.instincts[name] = instinct_of(policy, closed.agent, name)
        instinct.score = max(ZERO, min(Decimal(1), instinct.score + change))
        instinct.activations += 1
        instinct.wins += won
        credit(instinct.pnl, outcome.currency, outcome.pnl)
        step.emit(
            Instinct(
                agent=outcome.agent,
                name=name,
                score=instinct.score,
                band=band_of(policy, instinct.score),
                activations=instinct.activations,
                wins=instinct.wins,
                outcome=outcome.id,
                signal=outcome.signal,
                pnl=listed(instinct.pnl),
            )
        )
