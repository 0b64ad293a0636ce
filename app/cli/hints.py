"""Commands that we suggest, spelled so that they work where the user stands."""

import shlex
import shutil
import sys
from pathlib import Path

from ...processors.core.wording import clock_is_ahead
from ...schemas.clock import is_ahead, now
from ..runtime.pipeline import Pipeline
from ..settings import public_flags
from .terminal import note, warn

_DESKS_SHOWN = 20


def command(words: str, desk: str | None = None) -> str:
    """`words` after the program as it was called, with the settings that were given as flags."""
    # `make demo` runs .venv/bin/hotstove, which is not on the PATH.
    by_path = Path(sys.argv[0]).name == "hotstove" and not shutil.which("hotstove")
    flags = public_flags(sys.argv[1:]) | ({"--desk": desk} if desk else {})
    given = (
        f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
        for flag, value in flags.items()
    )
    return " ".join([shlex.quote(sys.argv[0]) if by_path else "hotstove", words, *given])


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
