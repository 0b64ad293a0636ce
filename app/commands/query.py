"""`hotstove query`"""

import csv
import signal
import sys
from contextlib import ExitStack
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any

import typer

from ..options import AsJson, settings_of
from ..pipeline import open_pipeline
from ..terminal import print_json, print_table, safe, spelled, stages

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def run(
    context: typer.Context,
    sql: Annotated[
        str, typer.Argument(metavar="SQL", help="One statement; - reads it from stdin.")
    ],
    form: Annotated[Format, typer.Option("--format", help="How to print the rows.")] = Format.table,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run read-only ClickHouse SQL over all desks. `SHOW TABLES` lists what there is."""
    statement = sys.stdin.read() if sql == "-" else sql
    with ExitStack() as opened:
        with stages() as report:
            audit = opened.enter_context(open_pipeline(settings_of(context), report)).audited()
        # Python's handlers would wait for the embedded engine to finish. It only reads by now.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        answer = audit.query(statement)
    columns, rows = answer.columns, answer.rows
    if as_json or form is Format.json:
        print_json(answer.objects())
    elif as_csv or form is Format.csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows([_csv_cell(value) for value in row] for row in [columns, *rows])
    else:
        first = zip(columns, rows[0], strict=True) if rows else ()
        numeric = [name for name, value in first if isinstance(value, int | float | Decimal)]
        print_table(columns, ([spelled(value) for value in row] for row in rows), right=numeric)


def _csv_cell(value: Any) -> str:
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        value = f"'{value}"  # A spreadsheet would run it as a formula.
    return "" if value is None else safe(spelled(value))
