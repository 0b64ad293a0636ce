"""`hotstove policy`"""

import typer

from ....schemas.policy import Policy
from ...runtime.pipeline import open_pipeline
from ..options import AsJson, Assignments, policy_changes, settings_of
from ..terminal import print_json, print_table, spelled, warn


def run(context: typer.Context, assignments: Assignments = None, as_json: AsJson = False) -> None:
    """Show the desk's rules, or change them from now on. Earlier decisions stand."""
    settings = settings_of(context)
    changes = policy_changes(assignments)
    with open_pipeline(settings) as pipeline:
        if changes:
            pipeline.change_policy(settings.desk, changes)
        with pipeline.desks.get(settings.desk) as view:
            policy = view.state.policy
    values, veto = policy.flat(), policy.veto
    if veto.enabled and veto.rule == "count" and veto.losses > veto.neighbours:
        warn("veto.losses is above veto.neighbours, so the veto can never refuse; lower it")
    if as_json:
        print_json(values)
        return
    defaults = Policy().flat()
    print_table(
        ["Key", "Value", "Default"],
        [
            (
                key,
                spelled(value),
                "" if defaults.get(key, value) == value else spelled(defaults[key]),
            )
            for key, value in values.items()
            if key in changes or not changes
        ],
    )
