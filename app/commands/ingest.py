"""`hotstove ingest`"""

from typing import Annotated

import typer

from ...schemas.times import to_iso
from ...sources.files.intervals import spelled
from ...sources.files.options import NegativeFees, TradeKind
from ...sources.files.staging import stage_files
from ...sources.files.summary import FileSummary
from ..file_flags import DatesFlag, DecimalFlag, IntervalFlag, SymbolFlag, ZoneFlag, file_options
from ..history import history_warnings
from ..options import AsJson, settings_of
from ..pipeline import Appended, open_pipeline, prepared
from ..terminal import note, print_json, say, stages, warn

_SYMBOLS_SHOWN = 4


def run(
    context: typer.Context,
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Files, folders, or - for standard input."),
    ],
    symbol: SymbolFlag = None,
    agent: Annotated[str | None, typer.Option(help="Whose fills a table holds.")] = None,
    zone: ZoneFlag = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what was understood, and append nothing.")
    ] = False,
    interval: IntervalFlag = None,
    dates: DatesFlag = None,
    decimal: DecimalFlag = None,
    negative_fees: Annotated[
        NegativeFees | None, typer.Option(help="What a fee below zero is in these files.")
    ] = None,
    kind: Annotated[
        TradeKind | None, typer.Option(help="Whether trades are your own or the market's.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Append files of bars, trades or facts, merged by time. A bad line appends nothing."""
    settings = settings_of(context)
    options = file_options(symbol, zone, interval, dates, decimal, agent, negative_fees, kind)
    desk, done = settings.desk, Appended(0, 0, [])
    with (
        stages() as report,
        stage_files(
            files, options, prepared, lambda p, n: report(f"Reading {p}", n, None)
        ) as staged,
        open_pipeline(settings, report) as pipeline,
    ):
        report("Looking for duplicates", 0, None)
        staged.drop_known(pipeline.facts(desk))
        with pipeline.reading(desk) as view:
            warnings = staged.warnings + history_warnings(staged, view.fold.state)
        for warning in warnings:
            warn(warning)
        if not dry_run:
            if not pipeline.log.worker_running():
                pipeline.honour_variables(desk)
            done = pipeline.append(desk, staged)
        summaries, new, duplicates = staged.files, len(staged), staged.duplicates
    for rejection in done.first_rejections:
        warn(f"a {rejection.fact_kind or 'fact'} was rejected: {rejection.message}")
    if done.rejected > len(done.first_rejections):
        note("`hotstove tail --kind rejected --from-start` shows every rejection.")
    if as_json:
        print_json(
            {
                "files": [summary.to_object() for summary in summaries],
                "appended": done.appended,
                "duplicates": duplicates,
                "rejected": done.rejected,
                "new": new,
                "dry_run": dry_run,
                "desk": desk,
                "warnings": warnings,
            }
        )
        return
    for summary in summaries:
        say(_understood(summary, with_columns=dry_run))
    if dry_run:
        say(
            f"Dry run: nothing appended. {new:,} facts are new to desk {desk}, {duplicates:,} are duplicates."
        )
    else:
        say(
            f"Desk {desk}: {done.appended:,} appended, {duplicates:,} duplicates, {done.rejected:,} rejected."
        )


def _understood(file: FileSummary, with_columns: bool) -> str:
    symbols = sorted(file.symbols)
    named = ", ".join(symbols) if len(symbols) <= _SYMBOLS_SHOWN else f"{len(symbols):,} symbols"
    interval = f"{spelled(file.interval_s)} " if file.interval_s and file.kind == "bars" else ""
    text = f"{file.path}: {file.rows:,} {interval}{file.kind}" + (f" of {named}" if named else "")
    if file.first is not None and file.last is not None:
        text += f", {to_iso(file.first)} to {to_iso(file.last)}"
    text += f" ({file.format}; zone {file.zone})"
    if with_columns and file.columns:
        text += "\n  " + ", ".join(f"{role}: {name}" for role, name in file.columns.items())
    return text
