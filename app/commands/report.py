"""`hotstove report`"""

from pathlib import Path
from typing import Annotated

import typer

from ...analysis.report import page, report_of
from ...analysis.runs import refold
from ...analysis.summary import without_veto
from ...analysis.wording import counted
from ...schemas.errors import BadInput
from .. import terminal
from ..analysing import desk_facts, latest_falsification, watched
from ..options import AsJson, settings_of
from ..summaries import print_summary


def run(
    context: typer.Context,
    output: Annotated[
        Path, typer.Option("--output", "--out", "-o", dir_okay=False, help="The file to write.")
    ] = Path("hotstove-report.html"),
    as_json: AsJson = False,
) -> None:
    """Write one self-contained HTML file on what the veto did. The log is not written."""
    settings = settings_of(context)
    if not output.parent.is_dir():
        raise BadInput(f"--output: there is no folder {output.parent}; create it first")
    with desk_facts(settings) as facts:
        actual = refold(watched("Folding", facts, facts.count))
        unvetoed = without_veto(actual, watched("Folding without the veto", facts, facts.count))
    report = report_of(actual, unvetoed, latest_falsification(settings))
    output.write_text(page(f"desk {settings.desk}", report, actual, unvetoed), encoding="utf-8")
    if as_json:
        terminal.print_json({"path": str(output), **report.model_dump(mode="json")})
        return
    print_summary(report)
    terminal.say(report.falsify.verdict, "bold")
    vetoed = counted(len(report.vetoed_trades), "vetoed trade")
    terminal.say(f"\nThe report, with its charts and {vetoed}, is in {output}")
