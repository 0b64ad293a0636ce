"""Gate 3: an agent with a poor reputation trades no larger than usual."""

from decimal import Decimal
from statistics import median

from ....schemas.amounts import rounded
from ...agents.records import AgentRecord
from ...core.policies import policy_of
from ...core.step import Booked, FoldStep
from ...core.wording import money
from ...ledger.instruments import contract_of
from ...social.reputation import score_of
from .question import Finding, GateQuestion, abstain, judge


def size(step: FoldStep, question: GateQuestion) -> Finding:
    policy = policy_of(step.state, question.agent).size
    quote = contract_of(step.state, question.signal.symbol, question.signal.agent).quote
    score = score_of(step.state, question.agent)
    if score >= policy.below_reputation:
        return judge(False, f"reputation {score} sets no cap", reputation=score)
    usual = usual_size(question.agent, quote)
    if usual is None:
        return abstain(f"reputation is {score}, but the agent has no usual size yet")
    detail = f"reputation {score} caps the size at the usual {money(usual, quote, down=True)}"
    values = {"reputation": float(score), "usual": float(usual)}
    if question.size is not None and question.size <= usual:
        return Finding("passed", detail, values)
    question.size = usual
    return Finding("cut", detail, values)


def usual_size(agent: AgentRecord, quote: str) -> Decimal | None:
    entries = agent.entries.get(quote)
    return agent.size or (rounded(median(value for _, value in entries)) if entries else None)


def on_booked(step: FoldStep, booked: Booked) -> None:
    """Keeps the sizes of the latest entries. The partial fills of one signal are one entry."""
    if not booked.entered:
        return
    quote = contract_of(step.state, booked.fill.symbol, booked.agent.name).quote
    entries = booked.agent.entries.setdefault(quote, [])
    order, value = booked.fill.signal or booked.id, booked.entered
    if entries and entries[-1][0] == order:
        value += entries.pop()[1]
    entries.append((order, value))
    del entries[: -policy_of(step.state, booked.agent).size.usual_entries]
