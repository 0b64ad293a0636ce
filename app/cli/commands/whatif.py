"""`hotstove whatif`"""

from typing import Annotated

import typer

from ....analysis import whatif
from ....analysis.summary import caveats, results_table
from ....analysis.wording import counted, monies, spelled_policy
from ....schemas.errors import BadInput
from ....schemas.policy import Setting
from .. import terminal
from ..analysing import desk_facts
from ..options import AsJson, policy_value, settings_of, split_assignment
from ..summaries import print_table

_CHANGES_SHOWN = 20


def run(
    context: typer.Context,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE[,VALUE...]",
            help="A policy key and the values to try. May be repeated.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fold the desk's facts under another policy, and show what changes. The log is not written.

    Paper agents trade again. An outside bot's trades count where the gates would have allowed
    them. Recorded verdicts are reused, and no model is called.
    """
    policies = whatif.policies_of(_choices(assignments or []))
    with (
        desk_facts(settings_of(context)) as facts,
        terminal.progress("Policies folded", len(policies) + 1) as advance,
    ):
        outcome = whatif.what_if(facts, policies, advance)
    if as_json:
        terminal.print_json(outcome.model_dump(mode="json"))
    else:
        _print(outcome)
    if len(policies) > 1:
        terminal.warn(whatif.PICKING_WARNING)


def _choices(assignments: list[str]) -> dict[str, list[Setting]]:
    if not assignments:
        raise BadInput("say what to change, like --set veto.losses=4; `hotstove policy` lists keys")
    choices: dict[str, list[Setting]] = {}
    for key, values in map(split_assignment, assignments):
        choices.setdefault(key, []).extend(policy_value(v.strip()) for v in values.split(","))
    return choices


def _print(outcome: whatif.WhatIf) -> None:
    columns = {"As it is": outcome.actual}
    columns |= {spelled_policy(variant.set): variant.result for variant in outcome.variants}
    if len(outcome.variants) > 1:
        print_table(whatif.variants_table(outcome))
    else:
        print_table(results_table(columns))
        _print_changes(outcome.variants[0])
    for caveat in caveats(columns):
        terminal.say(caveat)


def _print_changes(variant: whatif.Variant) -> None:
    terminal.say(
        f"\n{counted(len(variant.changed), 'decision')} would change, and the P&L of closed "
        f"trades by {monies(variant.pnl_change)}."
    )
    if variant.new_signals or variant.vanished_signals:
        terminal.say(
            f"Paper agents take another path: {counted(variant.new_signals, 'new signal')}, "
            f"and {variant.vanished_signals:,} no longer given."
        )
    if variant.changed:
        terminal.say()
        print_table(whatif.changes_table(variant.changed[:_CHANGES_SHOWN]))
    if len(variant.changed) > _CHANGES_SHOWN:
        terminal.say(f"and {len(variant.changed) - _CHANGES_SHOWN:,} more; --json lists them all")
