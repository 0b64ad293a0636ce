"""The analysis tables, printed."""

from ...analysis.brake import Brake, brake_table, notes, verdicts
from ...analysis.summary import (
    Summary,
    caveats,
    columns_of,
    forgone_table,
    gain_text,
    results_table,
)
from ...analysis.wording import TextTable
from . import terminal


def print_table(table: TextTable) -> None:
    terminal.print_table(table.headers, table.rows, right=table.headers[table.labels :])


def print_brake(brake: Brake) -> None:
    if (table := brake_table(brake)).rows:
        print_table(table)
        terminal.say()
        for line in (*verdicts(brake), *notes(brake), ""):
            terminal.say(line)


def print_summary(summary: Summary) -> None:
    columns = columns_of(summary)
    print_table(results_table(columns))
    if summary.with_veto.forgone:
        terminal.say()
        print_table(forgone_table(summary.with_veto))
    if summary.veto_gain or summary.unmeasured:
        terminal.say(f"\n{gain_text(summary)}")
    for caveat in caveats(columns):
        terminal.say(caveat)
