"""`hotstove ingest`"""

from collections import Counter
from contextlib import ExitStack
from functools import cache
from typing import Annotated

import typer

from ....analysis.reconciliation import Reconciliation, partings
from ....processors.core.state import DeskState
from ....schemas.base import Fact
from ....schemas.errors import BadInput, HotstoveError, Unavailable
from ....schemas.limits import FUTURE_S
from ....schemas.times import SECOND, to_iso
from ....sources.files.staging import Staged
from ....streams.stored import stored_ids
from ...runtime.pipeline import Pipeline, open_pipeline
from ...runtime.progress import OnProgress
from ...runtime.reconciliation import reconcile
from ..file_flags import (
    AgentFlag,
    ColumnFlag,
    DatesFlag,
    DecimalFlag,
    IntervalFlag,
    KindFlag,
    NegativeFeesFlag,
    SymbolFlag,
    ZoneFlag,
    file_options,
)
from ..history import history_warnings, staging, submit_history, understood
from ..options import AsJson, settings_of
from ..reimport import Earlier, match_desk, take_back
from ..terminal import note, print_json, say, stages, warn

_REJECTIONS_SHOWN = 5
_NOTICES_SHOWN = 5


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
    columns: ColumnFlag = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Void an earlier reading of these trades.")
    ] = False,
    keep_both: Annotated[
        bool, typer.Option("--keep-both", help="Book fills that look like earlier ones, shifted.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Append files of bars, trades or facts, merged by time. A bad line appends nothing."""
    settings = settings_of(context)
    options = file_options(
        symbol, zone, interval, dates, decimal, agent, negative_fees, kind, columns
    )
    if replace and keep_both:
        raise BadInput("--replace and --keep-both contradict each other; give one")
    earlier: Earlier | None = "replace" if replace else "keep" if keep_both else None
    desk, counts = settings.desk, Counter(appended=0, duplicates=0, rejected=0)
    with stages() as report, ExitStack() as opened:
        opening = cache(lambda: opened.enter_context(open_pipeline(settings, report)))
        has_log = bool(settings.kafka) or settings.data.exists()
        wallets = (lambda: _wallets(opening(), desk)) if has_log else dict
        staged = opened.enter_context(staging(files, options, report, wallets))
        # A dry run looks at the desk where there is one, and creates no data folder.
        pipeline = None
        if not dry_run or has_log:
            pipeline = opening()
            if not dry_run:
                pipeline.catch_up(desk)
            report("Looking for duplicates", 0, None)
        warnings, replaced = _match(staged, pipeline, desk, earlier)
        if pipeline is not None and replaced and not dry_run:
            report("Voiding the earlier import", 0, None)
            take_back(pipeline, desk, replaced)
        reconciled, of_history = _against_desk(staged, pipeline, desk)
        warnings = staged.warnings + warnings + of_history + partings(reconciled)
        for warning in warnings:
            warn(warning)
        if pipeline is not None and not dry_run:
            counts.update(_submit(pipeline, desk, staged, report, warnings))
        new = len(staged)
        counts["duplicates"] += staged.duplicates
        is_named = counts["appended"] and staged.is_stamped_here
        name = to_iso(staged.received) if is_named else None
    if as_json:
        about = {"desk": desk, "dry_run": dry_run, "new": new, "warnings": warnings, "import": name}
        read = [
            file.to_object() | {"reconciliation": own.model_dump(mode="json")["comparisons"]}
            for file, own in zip(staged.files, reconciled, strict=True)
        ]
        print_json({"files": read, **counts, **about, "replaced": len(replaced)})
        return
    for file, own in zip(staged.files, reconciled, strict=True):
        say(understood(file, with_columns=dry_run))
        if agreed := own.agreement():
            say(agreed)
    if replaced:
        say(f"{len(replaced):,} earlier facts {'would be' if dry_run else 'were'} voided.")
    if dry_run:
        found = f"{new:,} new, {counts['duplicates']:,} duplicates"
        say(f"Dry run, nothing appended. Desk {desk}: {found}.")
    else:
        say(f"Desk {desk}: " + ", ".join(f"{n:,} {name}" for name, n in counts.items()) + ".")
    if name:
        note(f"To take it back: `hotstove void --import {name} --reason TEXT`")


def _wallets(pipeline: Pipeline, desk: str) -> dict[str, str]:
    with pipeline.desks.get(desk) as view:
        return dict(view.state.wallets)


def _match(
    staged: Staged, pipeline: Pipeline | None, desk: str, earlier: Earlier | None
) -> tuple[list[str], list[tuple[int, str]]]:
    if pipeline is None:
        return [], []
    with pipeline.desks.get(desk) as view:
        return match_desk(staged, pipeline.log, view, earlier)


def _against_desk(
    staged: Staged, pipeline: Pipeline | None, desk: str
) -> tuple[list[Reconciliation], list[str]]:
    """Drops the facts that the desk holds, and tells what it would make of the others."""
    if pipeline is None:
        return reconcile(staged, DeskState()), history_warnings(staged, DeskState())
    with pipeline.desks.get(desk) as view:

        def are_stored(facts: list[Fact]) -> list[bool]:
            return [id is not None for id in stored_ids(pipeline.log, view, facts)]

        # A desk holds nothing from much later than its clock, so newer facts need no search.
        staged.drop(are_stored, before=view.state.clock + FUTURE_S * SECOND + 1)
        return reconcile(staged, view.state), history_warnings(staged, view.state)


def _submit(
    pipeline: Pipeline, desk: str, staged: Staged, report: OnProgress, warnings: list[str]
) -> Counter[str]:
    """Prints the first rejections and notices, and adds those notices to the warnings."""
    if not pipeline.log.worker_running():
        pipeline.apply_policy_settings(desk)
    counts, notices = Counter[str](), 0
    for receipt in submit_history(pipeline, desk, staged, report):
        rejections = receipt.rejections
        for rejection in rejections[: max(_REJECTIONS_SHOWN - counts["rejected"], 0)]:
            warn(f"a {rejection.fact_kind or 'fact'} was rejected: {rejection.message}")
        for earlier in receipt.earlier_rejections[:_REJECTIONS_SHOWN]:
            warn(f"the earlier fact {earlier.cause} is now rejected: {earlier.message}")
        for notice in receipt.notices:
            if notice.code == "clock_ahead":  # It has been said before the first fact.
                continue
            if (notices := notices + 1) <= _NOTICES_SHOWN:
                warn(notice.message)
                warnings.append(notice.message)
        counts.update(
            appended=receipt.appended, duplicates=receipt.duplicates, rejected=len(rejections)
        )
    if counts["rejected"] > _REJECTIONS_SHOWN:
        note("`hotstove tail --kind rejected --from-start` shows every rejection.")
    if notices > _NOTICES_SHOWN:
        note(f"`hotstove tail --kind notice --from-start` shows all {notices:,} notices.")
    try:
        pipeline.fill_read_models(desk)
    except HotstoveError as error:
        raise Unavailable(f"the facts are safe in the log, but {error}") from error
    return counts
