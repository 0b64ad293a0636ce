"""`hotstove report`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ....analysis.brake import fold_with_brakes
from ....analysis.report import page, report_of
from ....analysis.whatif import check_rules
from ....analysis.wording import counted, spelled_policy
from ....processors.chains.labels import labels_from
from ....schemas.errors import BadInput
from ...runtime.command_lines import spelled_flags
from ...settings import Settings
from .. import file_flags, terminal
from ..analysing import CashFlag, Watched, chosen_facts, latest_falsification
from ..options import AsJson, Assignments, policy_changes, settings_of
from ..summaries import print_brake, print_diagnosis, print_heading, print_summary

_NAMES_SHOWN = 3


def run(
    context: typer.Context,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Report on these files instead of the desk."),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "--out", "-o", dir_okay=False, help="The file to write.")
    ] = Path("hotstove-report.html"),
    assignments: Assignments = None,
    cash: CashFlag = None,
    symbol: file_flags.SymbolFlag = None,
    agent: file_flags.AgentFlag = None,
    zone: file_flags.ZoneFlag = None,
    interval: file_flags.IntervalFlag = None,
    dates: file_flags.DatesFlag = None,
    decimal: file_flags.DecimalFlag = None,
    negative_fees: file_flags.NegativeFeesFlag = None,
    kind: file_flags.KindFlag = None,
    columns: file_flags.ColumnFlag = None,
    as_json: AsJson = False,
) -> None:
    """Write one self-contained HTML file on where trades lose, and what would have helped.

    The log is not written. Given files of trades and bars, it reads them as `ingest` does, and
    needs no desk.
    """
    settings, pinned = settings_of(context), policy_changes(assignments)
    options = file_flags.file_options(
        symbol, zone, interval, dates, decimal, agent, negative_fees, kind, columns
    )
    _check_output(output, files or [])
    with chosen_facts(settings, files, options, cash) as (facts, reconciled):
        check_rules(facts, pinned)
        actual, unvetoed, brake = fold_with_brakes(Watched(facts), pinned)
        labels = labels_from(facts.of_kind("coin"))
    if files and actual.rejected:
        terminal.warn(f"{counted(actual.rejected, 'fact')} rejected; `hotstove ingest` says why")
    latest = None if files or pinned or cash else latest_falsification(settings)
    report = report_of(actual, unvetoed, latest).model_copy(
        update={"reconciliation": reconciled, "brake": brake}
    )
    title = _named(files) if files else f"desk {settings.desk}"
    title += f", with {spelled_policy(pinned)}" if pinned else ""
    shown = report.with_labels(labels)
    html = page(title, shown, actual, unvetoed, partial(_command, settings.desk))
    # A mark that reorders text, in a name, would garble the figures beside it in a browser too.
    output.write_text(terminal.safe(html), encoding="utf-8")
    if as_json:
        terminal.print_json({"path": str(output), **report.model_dump(mode="json")})
        return
    print_diagnosis(shown)
    print_heading("5. What would the brake have done?")
    print_brake(brake)
    print_summary(report)
    terminal.say(report.falsify.verdict, "bold")
    vetoed = counted(len(report.vetoed_trades), "vetoed trade")
    terminal.say(f"\nThe report, with its charts and {vetoed}, is in {output}")


def _command(desk: str, words: str) -> str:
    """Names the desk, but not the program's or the data's folder, nor any server."""
    is_default = desk == Settings.model_fields["desk"].default
    return " ".join(["hotstove", words, *spelled_flags({} if is_default else {"--desk": desk})])


def _check_output(output: Path, files: list[str]) -> None:
    if not output.parent.is_dir():
        raise BadInput(f"--output: there is no folder {output.parent}; create it first")
    if output.resolve() in [Path(file).resolve() for file in files]:
        raise BadInput(f"--output: {output} is one of the files to read; choose another name")


def _named(files: list[str]) -> str:
    """Without their folders, since a report is often passed on."""
    names = ", ".join(Path(file).resolve().name for file in files[:_NAMES_SHOWN])
    more = len(files) - _NAMES_SHOWN
    return f"{names} and {more:,} more" if more > 0 else names
