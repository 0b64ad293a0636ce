"""Halts and resumes, and prints halts and limits from the object of `hotstove state --json`."""

from decimal import Decimal
from typing import Any

import typer

from ...analysis.wording import number, one_line
from ..runtime.pipeline import open_pipeline
from .options import login, settings_of
from .terminal import print_json, print_table, say


def set_halt(
    context: typer.Context,
    agent: str | None,
    reason: str,
    by: str | None,
    *,
    halted: bool,
    as_json: bool,
) -> None:
    settings = settings_of(context)
    with open_pipeline(settings) as pipeline:
        answer = pipeline.set_halt(settings.desk, halted, agent, by or login(), reason)
    if as_json:
        print_json(answer)
    else:
        say(f"Desk {settings.desk!r}: {one_line(answer['message'])}.")


def print_halts(state: dict[str, Any]) -> None:
    for name, held in _holders(state):
        if halt := held["halt"]:
            why = one_line(f"{halt['by']} ({halt['reason']})")
            say(f"HALTED: {name}, since {halt['since']}, by {why}", "bold")


def print_limits(state: dict[str, Any]) -> None:
    rows = [
        [name, key, *(_figure(limit[part]) for part in ("bound", "used", "room")), _status(limit)]
        for name, held in _holders(state)
        for key, limit in held["limits"].items()
    ]
    if rows:
        say()
        headers = ["Limits of", "Limit", "Bound", "Used", "Room", ""]
        print_table(headers, rows, right=headers[2:5])


def _holders(state: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    return [("the desk", state), *state["agents"].items()]


def _figure(value: str | bool | None) -> str:
    if not isinstance(value, str):
        return "on" if value else ""
    return number(Decimal(value)) if value.replace(".", "", 1).isdecimal() else value


def _status(limit: dict[str, Any]) -> str:
    return f"tripped until {limit['until'] or 'resumed'}" if limit["tripped"] else ""
