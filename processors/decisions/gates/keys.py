"""Gate 1: the goal and the momentum must both be strong enough, where they are given."""

from ...core.policies import policy_of
from ...core.step import FoldStep
from ...core.wording import number
from .question import Finding, GateQuestion, abstain, judge


def two_key(step: FoldStep, question: GateQuestion) -> Finding:
    policy = policy_of(step.state, question.agent).two_key
    keys = (("goal", question.goal, policy.goal), ("momentum", question.momentum, policy.momentum))
    given = {name: value for name, value, _ in keys if value is not None}
    if not given:
        return abstain("no key was given")
    weak = [
        f"{name} {number(value)} is below {number(needed)}"
        for name, value, needed in keys
        if value is not None and value < needed
    ]
    return judge(bool(weak), " and ".join(weak) or "every key given is strong enough", **given)
