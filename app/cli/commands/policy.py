"""`hotstove policy`"""

from typing import Annotated

import typer

from ....processors.core.policies import policy_of
from ....schemas.conditions import AGE, Term
from ....schemas.policy import Policy, RulePolicy, is_for_agents, rule_of
from ...runtime.pipeline import open_pipeline
from ..options import AsJson, Assignments, OneAgent, policy_changes, settings_of
from ..terminal import note, print_json, print_table, spelled, warn


def run(
    context: typer.Context,
    assignments: Assignments = None,
    unset: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY",
            help="Put a key back to its default, or an agent's to the desk's value. "
            "rules.NAME removes a rule.",
        ),
    ] = None,
    agent: OneAgent = None,
    as_json: AsJson = False,
) -> None:
    """Show the rules of the desk or of one agent, or change them. Earlier decisions stand."""
    settings = settings_of(context)
    changes = policy_changes(assignments)
    named = [*changes, *(unset or [])]
    rules = dict.fromkeys(filter(None, map(rule_of, named)))
    named += [key for name in rules if f"rules.{name}" in named for key in _keys_of(name)]
    with open_pipeline(settings) as pipeline:
        with pipeline.desks.get(settings.desk) as view:
            is_unknown = agent is not None and agent not in view.state.agents
        if named:
            pipeline.change_policy(settings.desk, changes, agent, unset or [])
        with pipeline.desks.get(settings.desk) as view:
            policy, desk = policy_of(view.state, agent), view.state.policy
            others = [] if agent else view.state.agents.values()
            exempt = [each.name for each in others if not each.own_policy.keys().isdisjoint(named)]
    if is_unknown:
        warn(f"desk {settings.desk!r} had no agent {agent!r} so far; check the name")
    if exempt:
        warn(
            f"{', '.join(exempt[:10])}: an agent's own value stands; `--agent NAME --unset` ends it"
        )
    values, veto = policy.flat(), policy.veto
    if veto.enabled and veto.rule == "count" and veto.losses > veto.neighbours:
        warn("veto.losses is above veto.neighbours, so the veto can never refuse; lower it")
    for name in rules:
        _tell_of_rule(name, policy.rules.get(name), agent, f"rules.{name}" in named)
    if as_json:
        print_json(values)
        return
    usual = (desk if agent else Policy()).flat()
    rows = [
        (key, spelled(value), "" if usual.get(key, value) == value else spelled(usual[key]))
        for key, value in values.items()
        if (key in named or rule_of(key) in rules or not named)
        and (agent is None or is_for_agents(key))
    ]
    if rows:
        print_table(["Key", "Value", "The desk's" if agent else "Default"], rows)


def _tell_of_rule(name: str, rule: RulePolicy | None, agent: str | None, is_unset: bool) -> None:
    if rule is None:
        note(f"The rule {name} is removed" + (f" for {agent}." if agent else "."))
    elif is_unset and agent:
        warn(f"the desk's rule {name} holds for {agent}; set rules.{name}.when=null to end it")
    elif rule.mode == "enforce" and any(term.feature == "streak" for term in rule.condition.terms):
        warn(
            f"only a real trade ends a streak, so {name} may refuse for good; "
            "use mode=audited, or limits.cooldown_losses for a pause"
        )
    elif any(map(_misses_new_coins, rule.condition.terms)):
        warn(
            f"a coin that is new to the desk has no age, so {name} lets it pass; "
            f"to select it too, add `or unknown` to the term on {AGE}"
        )


def _misses_new_coins(term: Term) -> bool:
    return term.feature == AGE and term.op in ("<", "<=") and not term.or_unknown


def _keys_of(rule: str) -> list[str]:
    return [f"rules.{rule}.{field}" for field in RulePolicy.model_fields]
