"""`hotstove query`"""

import csv
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from decimal import Decimal
from enum import StrEnum
from io import StringIO
from typing import Annotated, Any

import typer

from ....schemas.errors import BadInput
from ....sinks.clickhouse.answers import Block, Limits, json_array, json_value
from ...runtime.heavy_reads import run_query
from ...runtime.pipeline import open_pipeline
from ..options import AsJson, settings_of
from ..terminal import print_table, safe, spelled, stages

_TABLE_ROWS = 1_000_000  # A table is held whole, to find the widths of its columns.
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
    settings = settings_of(context)
    limits = Limits(settings.query_timeout_s, settings.query_memory_mib)
    form = Format.json if as_json else Format.csv if as_csv and form is Format.table else form
    with ExitStack() as opened:
        with stages() as report:
            audit = opened.enter_context(open_pipeline(settings, report)).ready_for(statement)
        # Python's handlers would wait for the embedded engine to finish. It only reads by now.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if form is Format.table:
            (answer,) = audit.stream(run_query, statement, limits, _joined)
            _print_table(answer)
            return
        render = _csv if form is Format.csv else _json
        with closing(audit.stream(run_query, statement, limits, render)) as chunks:
            sys.stdout.writelines(chunk.decode() for chunk in chunks)


def _json(blocks: Iterable[Block]) -> Iterator[bytes]:
    yield from json_array(blocks, indent=2)
    yield b"\n"


def _csv(blocks: Iterable[Block]) -> Iterator[bytes]:
    for number, (columns, rows) in enumerate(blocks):
        text, lines = StringIO(), rows if number else [columns, *rows]
        csv.writer(text, lineterminator="\n").writerows(map(_csv_cell, line) for line in lines)
        yield text.getvalue().encode()


def _joined(blocks: Iterable[Block]) -> Iterator[Block]:
    rows: list[Any] = []
    for block in blocks:
        rows += block.rows
        if len(rows) > _TABLE_ROWS:
            raise BadInput(f"a table shows at most {_TABLE_ROWS:,} rows; use --csv or --json")
    yield Block(block.columns, rows)


def _print_table(answer: Block) -> None:
    columns, rows = answer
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
