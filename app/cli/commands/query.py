"""`hotstove query`"""

import csv
import signal
import sys
from contextlib import ExitStack
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any

import typer

from ....sinks.clickhouse.queries import json_value
from ...runtime.pipeline import open_pipeline
from ..options import AsJson, settings_of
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
        numeric = [
            name
            for at, name in enumerate(columns)
            if any(isinstance(row[at], int | float | Decimal) for row in rows)
        ]
        print_table(columns, ([spelled(json_value(v)) for v in row] for row in rows), numeric)


def _csv_cell(value: Any) -> str:
    shown = json_value(value)
    if isinstance(value, str | bytes) and shown.startswith(_FORMULA_STARTS):
        shown = f"'{shown}"  # A spreadsheet would run it as a formula.
    return "" if shown is None else safe(spelled(shown))
