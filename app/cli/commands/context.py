"""`hotstove context`"""

from typing import Annotated

import typer

from ....processors.views.context import prompt_text
from ...runtime.pipeline import open_pipeline
from ..options import AsJson, settings_of
from ..terminal import print_json, say


def run(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(metavar="AGENT")],
    as_json: AsJson = False,
) -> None:
    """Show what an agent is shown for a turn, as prompt text or as JSON."""
    settings = settings_of(context)
    with open_pipeline(settings) as pipeline:
        shown = pipeline.context(settings.desk, agent)
    if as_json:
        print_json(shown)
    else:
        say(prompt_text(shown))
