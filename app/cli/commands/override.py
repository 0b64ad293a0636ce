"""`hotstove override`"""

from typing import Annotated

import typer

from ....schemas.jsonl import to_object
from ...runtime.pipeline import open_pipeline
from ..options import AsJson, By, Reason, login, settings_of
from ..terminal import print_json, say


def run(
    context: typer.Context,
    signal: Annotated[str, typer.Argument(metavar="SIGNAL_ID")],
    allow: Annotated[bool, typer.Option("--allow/--refuse", help="The new answer.")] = True,
    reason: Reason = "no reason given",
    by: By = None,
    as_json: AsJson = False,
) -> None:
    """Overrule a signal's decision. The old decision stays on record beside the new one."""
    settings = settings_of(context)
    with open_pipeline(settings) as pipeline:
        decision = pipeline.override(settings.desk, signal, allow, by or login(), reason)
    if as_json:
        print_json(to_object(decision))
    else:
        say(f"{decision.signal}: {decision.summary}")
