"""The analysis tables, printed."""

from ...analysis import diagnosis_text as text
from ...analysis.brake import Brake, brake_table, notes, verdicts
from ...analysis.diagnosis import Diagnosis
from ...analysis.summary import (
    Summary,
    caveats,
    columns_of,
    forgone_table,
    gain_text,
    results_table,
)
from ...analysis.wording import TextTable, one_line
from . import hints, terminal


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


def print_heading(heading: str) -> None:
    terminal.say(f"\n{heading}", "bold")


def print_diagnosis(diagnosis: Diagnosis) -> None:
    terminal.say("1. Is there an edge?", "bold")
    if not diagnosis.edge:
        terminal.say("No trade has closed yet.")
        return
    for edge in diagnosis.edge:
        terminal.say(one_line(text.luck_text(edge)))
        for name, value, note in text.statistics(edge)[1:]:
            terminal.say(f"  {name:<15}{one_line(value)} ({note})")
    print_heading("2. What do costs take?")
    for costs in diagnosis.costs:
        terminal.say(one_line(text.costs_text(costs)))
    print_heading("3. Where does it lose?")
    for edge in diagnosis.edge:
        if rows := text.costliest(edge, diagnosis.breakdowns):
            print_table(text.costliest_table(rows))
        else:
            terminal.say(one_line(text.costliest_text(edge, rows)))
    print_heading("4. Which of that is more than luck?")
    terminal.say(text.findings_text(diagnosis.findings, diagnosis.split))
    for finding in diagnosis.findings:
        if finding.confirmed:
            terminal.say(f"\n  {finding.when}", "bold")
            terminal.say(f"  {one_line(text.finding_text(finding))} To make it a rule:")
            terminal.say(f"  {hints.command(text.adoption(finding))}")
