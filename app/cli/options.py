"""What the commands' options have in common."""

import getpass
from typing import Annotated, Any

import typer

from ...schemas.errors import BadInput
from ...schemas.jsonl import parse_json
from ...schemas.policy import Policy, PolicyChange
from ..settings import Settings

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
AsJsonLines = Annotated[bool, typer.Option("--json", hidden=True)]  # Taken, and changes nothing.
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a policy key. May be repeated."),
]
OneAgent = Annotated[
    str | None, typer.Option("--agent", metavar="NAME", help="For this agent, and not the desk.")
]
Reason = Annotated[str, typer.Option(help="Why, for the record.")]
By = Annotated[str | None, typer.Option(help="Who decided. [default: your login]")]


def settings_of(context: typer.Context) -> Settings:
    settings: Settings = context.obj
    return settings


def split_assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise BadInput(f"--set {text[:100]!r} has no value; write it like --set veto.losses=4")
    return key.strip(), value.strip()


def policy_value(text: str) -> Any:
    """A number, true, false or null where the text is one, and else the text itself."""
    try:
        value = parse_json(text)
    except BadInput:
        return text
    try:
        return PolicyChange(time=0, set={"key": value}).set["key"]
    except (ValueError, KeyError):
        return text


def policy_changes(assignments: list[str] | None) -> dict[str, Any]:
    """The `--set` options as dotted keys. One bad key or value refuses them all."""
    changes = {key: policy_value(text) for key, text in map(split_assignment, assignments or [])}
    Policy().changed(changes)
    return changes


def login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "owner"
