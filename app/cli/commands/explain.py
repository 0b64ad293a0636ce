"""`hotstove explain`"""

from typing import Annotated

import typer

from ....analysis.explain import explain
from ....analysis.explain_text import explanation_text
from ....schemas.errors import BadInput
from ...runtime.pipeline import open_pipeline
from .. import terminal
from ..options import AsJson, settings_of


def run(
    context: typer.Context,
    id: Annotated[
        str,
        typer.Argument(help="The id of a signal, a claim, a fill, a void or a voided fact."),
    ],
    as_json: AsJson = False,
) -> None:
    """Show one decision from signal to outcome, or the evidence for and against a claim."""
    settings = settings_of(context)
    with open_pipeline(settings) as pipeline:
        explanation = pipeline.audited(settings.desk).call(explain, settings.desk, id)
        if explanation is None:
            raise BadInput(
                f"desk {settings.desk!r} has no decision or claim with the id {id[:200]!r}; "
                "`hotstove tail --kind decision` shows recent ids, and --desk selects another desk"
            )
        if as_json:
            terminal.print_json(explanation.model_dump(mode="json"))
        else:
            terminal.say(pipeline.labelled(settings.desk, explanation_text(explanation)))
