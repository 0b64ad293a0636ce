"""`hotstove ingest`"""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Annotated

import typer

from ....processors.core.state import DeskState
from ....schemas.base import Fact
from ....schemas.limits import FUTURE_S
from ....schemas.rejections import Rejected
from ....schemas.times import SECOND
from ....sources.files.staging import Staged
from ....streams.facts import read_facts
from ...runtime.pipeline import Appended, Pipeline, open_pipeline
from ..file_flags import (
    AgentFlag,
    DatesFlag,
    DecimalFlag,
    IntervalFlag,
    KindFlag,
    NegativeFeesFlag,
    SymbolFlag,
    ZoneFlag,
    file_options,
)
from ..history import history_warnings, staging, understood, write_history
from ..options import AsJson, settings_of
from ..terminal import note, print_json, say, stages, warn


def run(
    context: typer.Context,
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Files, folders, or - for standard input."),
    ],
    symbol: SymbolFlag = None,
    agent: AgentFlag = None,
    zone: ZoneFlag = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what was understood, and append nothing.")
    ] = False,
    interval: IntervalFlag = None,
    dates: DatesFlag = None,
    decimal: DecimalFlag = None,
    negative_fees: NegativeFeesFlag = None,
    kind: KindFlag = None,
    as_json: AsJson = False,
) -> None:
    """Append files of bars, trades or facts, merged by time. A bad line appends nothing."""
    settings = settings_of(context)
    options = file_options(symbol, zone, interval, dates, decimal, agent, negative_fees, kind)
    desk, done = settings.desk, Appended(0, 0, [])
    with stages() as report, ExitStack() as opened:
        staged = opened.enter_context(staging(files, options, report))
        # A dry run looks at the desk where there is one, and creates no data folder.
        pipeline = None
        if not dry_run or settings.kafka or settings.data.exists():
            pipeline = opened.enter_context(open_pipeline(settings, report))
            if not dry_run:
                pipeline.fold(desk)
            report("Looking for duplicates", 0, None)
        warnings = staged.warnings + _against_desk(staged, pipeline, desk)
        for warning in warnings:
            warn(warning)
        if pipeline is not None and not dry_run:
            if not pipeline.log.worker_running():
                pipeline.honour_variables(desk)
            done = pipeline.settled(desk, partial(write_history, pipeline, desk, staged, report))
        new, duplicates = len(staged), staged.duplicates
    _tell_rejections(done)
    counts = {"appended": done.appended, "duplicates": duplicates, "rejected": done.rejected}
    if as_json:
        about = {"desk": desk, "dry_run": dry_run, "new": new, "warnings": warnings}
        print_json({"files": [file.to_object() for file in staged.files], **counts, **about})
        return
    for file in staged.files:
        say(understood(file, with_columns=dry_run))
    if dry_run:
        say(f"Dry run, nothing appended. Desk {desk}: {new:,} new, {duplicates:,} duplicates.")
    else:
        say(f"Desk {desk}: " + ", ".join(f"{n:,} {name}" for name, n in counts.items()) + ".")


def _against_desk(staged: Staged, pipeline: Pipeline | None, desk: str) -> list[str]:
    """Drops the facts that the desk holds, and warns of what it would make of the others."""
    if pipeline is None:
        return history_warnings(staged, DeskState())
    with pipeline.reading(desk) as view:
        clock = view.fold.state.clock
    # A desk holds nothing from much later than its clock, so newer files need no search.
    if staged.before(clock + FUTURE_S * SECOND + 1):
        staged.drop_known(_accepted_facts(pipeline, desk))
    with pipeline.reading(desk) as view:
        return history_warnings(staged, view.fold.state)


def _accepted_facts(pipeline: Pipeline, desk: str) -> Iterator[Fact]:
    """A rejected fact changed nothing, so it is no duplicate: it may make sense this time."""
    rejections = (event.position for event in pipeline.derived(desk) if type(event) is Rejected)
    rejected: int | None = -1
    for position, fact in read_facts(pipeline.log, desk):
        while rejected is not None and rejected < position:
            rejected = next(rejections, None)
        if position != rejected:
            yield fact


def _tell_rejections(done: Appended) -> None:
    for rejection in done.first_rejections:
        warn(f"a {rejection.fact_kind or 'fact'} was rejected: {rejection.message}")
    if done.rejected > len(done.first_rejections):
        note("`hotstove tail --kind rejected --from-start` shows every rejection.")
