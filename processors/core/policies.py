"""An agent follows the desk's policy, but for the keys that were set for it alone."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ...schemas.errors import BadInput
from ...schemas.policy import Policy, PolicyChange, Setting, rule_of
from ..agents.records import AgentRecord
from .state import DeskState
from .step import FoldStep, PolicyChanged


class Policies(NamedTuple):
    """Holds the desk's policy, and by name the own keys and the policy of some agents."""

    desk: Policy
    agents: dict[str, tuple[dict[str, Setting], Policy]]


def policy_of(state: DeskState, agent: AgentRecord | str | None) -> Policy:
    """Gives the policy in force for an agent. One that is unknown, or none, has the desk's."""
    record = state.agents.get(agent) if isinstance(agent, str) else agent
    return (record and record.policy) or state.policy


def policies_after(state: DeskState, change: PolicyChange, pinned: Mapping[str, Any]) -> Policies:
    """Works out what a change would put in force, and raises BadInput if it cannot be made.

    Pinned keys win over the desk's and over an agent's own.
    """
    desk = state.policy
    if change.agent is None:
        desk = change.applied_to(desk, pinned)
        owns = {name: agent.own_policy for name, agent in state.agents.items() if agent.own_policy}
    else:
        change.applied_to(desk)
        own = state.agents[change.agent].own_policy if change.agent in state.agents else {}
        owns = {change.agent: {k: v for k, v in own.items() if not change.unsets(k)} | change.set}
    return Policies(desk, {name: _own_policy(desk, own, pinned) for name, own in owns.items()})


def check_rule_names(state: DeskState, change: PolicyChange) -> None:
    rules = [*state.policy.rules, *policy_of(state, change.agent).rules]
    check_rule_keys(rules, change.set, change.unset or ())


def check_rule_keys(
    rules: Iterable[str], values: Mapping[str, Any], unset: Iterable[str] = ()
) -> None:
    """Raises BadInput for a key of a rule that is not there, which would do nothing in silence."""
    known = dict.fromkeys(rules)
    for key in (*values, *unset):
        name = rule_of(key)
        if name and name not in known and not values.get(f"rules.{name}.when"):
            others = f", or name one of {', '.join(known)}" if known else ""
            raise BadInput(f"there is no rule {name}; set rules.{name}.when first{others}")


def _own_policy(
    desk: Policy, own: dict[str, Setting], pinned: Mapping[str, Any]
) -> tuple[dict[str, Setting], Policy]:
    """A rule takes an agent's keys with it, so that a later one of its name starts clean."""
    policy = desk.changed({**own, **pinned})
    rules = {None, *desk.rules, *policy.rules}
    return {key: value for key, value in own.items() if rule_of(key) in rules}, policy


def on_policy(step: FoldStep, change: PolicyChange) -> None:
    state, before = step.state, step.state.policy
    policies = policies_after(state, change, step.pinned)
    if change.agent is None:
        step.set_policy(policies.desk)
    for name, (own, policy) in policies.agents.items():
        agent = step.agent(name)
        agent.own_policy, agent.policy = own, policy if own else None
    agents = list(state.agents.values()) if change.agent is None else [step.agent(change.agent)]
    step.dispatch(PolicyChanged(before, agents))
