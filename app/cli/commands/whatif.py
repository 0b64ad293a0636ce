"""`hotstove whatif`"""

from contextlib import ExitStack
from typing import Annotated

import typer

from ....analysis import whatif
from ....analysis.cash import assumed, starting_cash
from ....analysis.spool import Spool, spooled
from ....analysis.summary import caveats, results_table
from ....analysis.wording import counted, monies, spelled_policy
from ....processors.limits.checks import SECTIONS
from ....schemas.errors import BadInput
from ....schemas.policy import Setting
from ....schemas.times import LATEST, parse_time
from .. import file_flags, terminal
from ..analysing import CashFlag, chosen_facts
from ..options import AsJson, policy_value, settings_of, split_assignment
from ..summaries import print_table

_CHANGES_SHOWN = 20


def run(
    context: typer.Context,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Fold these files instead of the desk."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE[,VALUE...]",
            help="A policy key and the values to try. May be repeated.",
        ),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Compare trades entered from this time on.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Compare trades entered before this time.")
    ] = None,
    cash: CashFlag = None,
    symbol: file_flags.SymbolFlag = None,
    agent: file_flags.AgentFlag = None,
    zone: file_flags.ZoneFlag = None,
    interval: file_flags.IntervalFlag = None,
    dates: file_flags.DatesFlag = None,
    decimal: file_flags.DecimalFlag = None,
    negative_fees: file_flags.NegativeFeesFlag = None,
    kind: file_flags.KindFlag = None,
    columns: file_flags.ColumnFlag = None,
    as_json: AsJson = False,
) -> None:
    """Fold the desk, or files, under other rules or limits, and show what changes.

    Paper agents trade again. An outside bot's trades count where the gates would have allowed
    them. Recorded verdicts are reused, no model is called, and the log is not written.
    """
    policies = whatif.policies_of(_choices(assignments or []))
    start = 0 if since is None else parse_time("--since", since)
    end = LATEST if until is None else parse_time("--until", until)
    if start >= end:
        raise BadInput("--since must lie before --until")
    options = file_flags.file_options(
        symbol, zone, interval, dates, decimal, agent, negative_fees, kind, columns
    )
    with ExitStack() as stack:
        facts, _ = stack.enter_context(chosen_facts(settings_of(context), files, options, cash))
        spool = stack.enter_context(spooled(facts)) if not isinstance(facts, Spool) else facts
        advance = stack.enter_context(terminal.progress("Policies folded", len(policies) + 1))
        outcome = whatif.what_if(spool, policies, advance, start, end)
        is_limited = any(key.partition(".")[0] in SECTIONS for key in policies[0])
        if is_limited and (account := starting_cash(spool)).agent is None:
            terminal.warn(assumed(account))
    if as_json:
        terminal.print_json(outcome.model_dump(mode="json"))
    else:
        _print(outcome)
    if (since or until) and not outcome.actual.signals:
        terminal.warn("no entry lies between --since and --until")
    for note in whatif.advising_rules(outcome):
        terminal.note(note)
    if len(policies) > 1:
        terminal.warn(whatif.PICKING_WARNING)


def _choices(assignments: list[str]) -> dict[str, list[Setting]]:
    if not assignments:
        raise BadInput("say what to change, like --set veto.losses=4; `hotstove policy` lists keys")
    choices: dict[str, list[Setting]] = {}
    for key, text in map(split_assignment, assignments):
        # These values hold commas of their own, so each needs its own --set.
        values = [text] if whatif.is_condition(key) or key == "limits.symbols" else text.split(",")
        choices.setdefault(key, []).extend(policy_value(value.strip()) for value in values)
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
