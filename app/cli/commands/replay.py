"""`hotstove replay`"""

from functools import partial
from typing import Annotated

import typer

from ....schemas.errors import HotstoveError
from ....streams.replay import replay
from ...runtime.pipeline import open_pipeline
from ..hints import point_to_other_desks
from ..options import AsJson, settings_of
from ..terminal import print_json, say, stages, warn


def run(
    context: typer.Context,
    verify: Annotated[
        bool, typer.Option("--verify", help="Compare every derived event with the stored one.")
    ] = False,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Recreate ClickHouse and Qdrant, for all desks.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Fold the desk's facts from the start. No model and no feed is called."""
    settings = settings_of(context)
    with stages() as report, open_pipeline(settings, report) as pipeline:
        if rebuild:
            pipeline.rebuild()
        result = replay(
            pipeline.log, settings.desk, verify=verify, on_progress=partial(report, "Replaying")
        )
        if verify and not result.facts:
            warn(f"desk {settings.desk!r} has no facts, so there was nothing to verify")
            point_to_other_desks(pipeline)
    if as_json:
        print_json(result._asdict())
    else:
        say(f"Desk {settings.desk!r}: {result.facts:,} facts give {result.derived:,} events.")
        say(f"Digest: {result.digest}")
        if rebuild:
            say("ClickHouse and Qdrant are rebuilt.")
        if result.verified and result.facts:
            say("Verified: every stored event is what the facts give.")
    if result.difference:
        raise HotstoveError(
            f"{result.difference}. The log was altered, or a strategy has changed since it was "
            "written; restore the one or the other, or export the facts into a new desk"
        )
