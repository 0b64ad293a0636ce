"""An agent follows the desk's policy, but for the keys that were set for it alone."""

from ...schemas.policy import Policy, PolicyChange
from ..agents.records import AgentRecord
from .state import DeskState
from .step import FoldStep, PolicyChanged


def policy_of(state: DeskState, agent: AgentRecord | str | None) -> Policy:
    """Gives the policy in force for an agent. One that is unknown, or none, has the desk's."""
    record = state.agents.get(agent) if isinstance(agent, str) else agent
    return (record and record.policy) or state.policy


def on_policy(step: FoldStep, change: PolicyChange) -> None:
    """Pinned keys win over the desk's and over an agent's own."""
    state, before = step.state, step.state.policy
    if change.agent is None:
        step.set_policy(before.without(change.unset or ()).changed({**change.set, **step.pinned}))
        agents = list(state.agents.values())
    else:
        agent = step.agent(change.agent)
        kept = {k: v for k, v in agent.own_policy.items() if k not in (change.unset or ())}
        agent.own_policy, agents = kept | change.set, [agent]
    for agent in agents:
        own = {key: value for key, value in agent.own_policy.items() if key not in step.pinned}
        agent.policy = state.policy.changed(own) if own else None
    step.dispatch(PolicyChanged(before, agents))
