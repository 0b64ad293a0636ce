"""Commands that we suggest, spelled so that they work where the user stands."""

import sys

from ...processors.core.wording import clock_is_ahead
from ...schemas.clock import is_ahead, now
from ..runtime.command_lines import command_line
from ..runtime.pipeline import Pipeline
from ..settings import public_flags
from .terminal import note, warn

_DESKS_SHOWN = 20


def command(words: str, desk: str | None = None) -> str:
    """`words` after the program as it was called, with the settings that were given as flags."""
    return command_line(words, public_flags(sys.argv[1:]) | ({"--desk": desk} if desk else {}))


def point_to_other_desks(pipeline: Pipeline) -> None:
    """For a desk that turns out to be empty, which is often a slip in its name."""
    desks = pipeline.desks.names()
    if others := [desk for desk in desks if desk != pipeline.settings.desk]:
        note(f"Choose another with --desk: {', '.join(others[:_DESKS_SHOWN])}")
    elif not desks:
        note("Try `hotstove demo`, `hotstove backtest FILE` or `hotstove ingest FILE`.")


def warn_of_clock(pipeline: Pipeline) -> None:
    with pipeline.desks.get(pipeline.settings.desk) as view:
        clock = view.state.clock
    if is_ahead(clock, now()):
        warn(clock_is_ahead(clock, now()))
