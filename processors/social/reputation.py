"""Reputation is a starting score plus the points of a moving window, held within 0 and 100."""

from ...schemas.social import Reputation, ReputationRule
from ...schemas.times import SECOND
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..core.step import FoldStep
from ..core.timers import set_timer
from .records import Award


def score_of(state: DeskState, agent: AgentRecord) -> int:
    return max(0, min(100, state.policy.reputation.start + agent.points))


def label_of(state: DeskState, score: int) -> str:
    policy = state.policy.reputation
    if score >= policy.trusted_from:
        return "Trusted"
    if score >= policy.solid_from:
        return "Solid"
    return "Shaky" if score >= policy.shaky_from else "Known dumper"


def award(
    step: FoldStep, name: str, rule: ReputationRule, dated: int, detail: str, evidence: list[str]
) -> None:
    agent, policy = step.agent(name), step.state.policy.reputation
    agent.awards_given += 1
    key = f"{agent.awards_given:012}"  # timers that are due together fire in the order of names
    agent.awards[key] = Award(rule, getattr(policy.points, rule), dated, detail, evidence)
    set_timer(step.state, dated + policy.window_s * SECOND, "points", name, key)
    _change(step, agent, agent.awards[key], expired=False)


def on_expiry(step: FoldStep, name: str, key: str) -> None:
    agent = step.agent(name)
    _change(step, agent, agent.awards.pop(key), expired=True)


def _change(step: FoldStep, agent: AgentRecord, given: Award, *, expired: bool) -> None:
    points = -given.points if expired else given.points
    agent.points += points
    score = score_of(step.state, agent)
    step.emit(
        Reputation(
            agent=agent.name,
            rule=given.rule,
            points=points,
            expired=expired,
            score=score,
            label=label_of(step.state, score),
            dated=given.dated,
            detail=given.detail,
            evidence=given.evidence,
        )
    )
