"""Output. Results go to standard output; progress and warnings go to standard error.

Everything is printed as plain text: no markup is read, and control characters are spelled out.
"""

import json
import re
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..schemas import amounts, times

# Hears of a stage of long work: its name, the steps done, and the steps in all if known.
Report = Callable[[str, int, int | None], None]

# Control characters but newline and tab, the marks that reorder a line, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN_PROGRESS_S = 5
_PIPED_WIDTH = 100_000


def safe(text: object) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(text: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(safe(text), style=style))


def note(text: str) -> None:
    print(safe(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    note(f"warning: {text}")


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, default=json_value))


def json_value(value: Any) -> str:
    """How a value that JSON lacks is spelled."""
    if isinstance(value, Decimal):
        return amounts.plain(value)
    if isinstance(value, datetime):
        return times.to_iso(times.from_datetime(value))
    return value.isoformat() if isinstance(value, date) else str(value)


def spelled(value: Any) -> str:
    """A value as it stands in JSON, with no quotes around text."""
    if value is None or isinstance(value, int | float | list | tuple | dict):
        return json.dumps(value, default=json_value, ensure_ascii=False)
    return json_value(value)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()
) -> None:
    """A table whose cells wrap and are never cut. `right` names the right-aligned columns."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(
            Text(safe(header)), justify="right" if header in right else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(safe(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH).print(table)


@contextmanager
def stages() -> Iterator[Report]:
    """Shows the progress of long work: as a bar, or without a terminal every few seconds."""
    if sys.stderr.isatty():
        with _bar() as report:
            yield report
        return
    due = time.monotonic() + _PLAIN_PROGRESS_S

    def report_plainly(stage: str, done: int, total: int | None) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _PLAIN_PROGRESS_S
            note(stage + (f": {done:,}" if done else "") + (f" of {total:,}" if total else ""))

    yield report_plainly


@contextmanager
def _bar() -> Iterator[Report]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:

        def report(stage: str, done: int, total: int | None) -> None:
            if [task.description for task in bar.tasks] != [safe(stage)]:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(safe(stage), total=total)
            bar.update(bar.task_ids[0], completed=done, total=total)

        yield report


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Work of one stage. Yields `advance(steps)`."""
    done = 0
    with stages() as report:

        def advance(steps: int) -> None:
            nonlocal done
            done += steps
            report(description, done, total)

        yield advance
