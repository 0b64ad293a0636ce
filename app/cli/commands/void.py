"""`hotstove void`"""

from typing import Annotated, Any

import typer

from ....analysis.wording import counted
from ....schemas.errors import BadInput
from ...runtime.pipeline import open_pipeline
from ...runtime.voiding import VoidReceipt, void, void_request
from ..options import AsJson, login, settings_of
from ..terminal import print_json, say, stages

_IDS_SHOWN = 20


def run(
    context: typer.Context,
    reason: Annotated[str, typer.Option(help="Why, for the record.")],
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    imported: Annotated[
        str | None,
        typer.Option("--import", metavar="TIME", help="A whole import, as `ingest` named it."),
    ] = None,
    symbol: Annotated[
        str | None, typer.Option(help="The bars and ticks of a symbol, with --from and --to.")
    ] = None,
    since: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="The end of the first bar.")
    ] = None,
    until: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="The end of the last bar.")
    ] = None,
    ahead: Annotated[
        bool, typer.Option("--ahead", help="All that took the desk's clock past the present.")
    ] = False,
    by: Annotated[str | None, typer.Option(help="Who decided. [default: your login]")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be voided, and append nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Take facts back: the desk is then as if they had never come. The log keeps them."""
    settings = settings_of(context)
    if [bool(ids), imported is not None, symbol is not None, ahead].count(True) != 1:
        raise BadInput("name what to void in one way: by ids, --import, --symbol or --ahead")
    if [symbol, since, until].count(None) not in (0, 3):
        raise BadInput("--symbol, --from and --to go together")
    said: dict[str, Any] = {"ids": ids or [], "imported": imported, "ahead": ahead}
    said |= {"symbol": symbol, "since": since, "until": until}
    request = void_request({**said, "reason": reason, "by": by or login()})
    with stages() as report, open_pipeline(settings, report) as pipeline:
        receipt = void(pipeline, settings.desk, request, dry_run=dry_run)
    if as_json:
        print_json(receipt.model_dump(mode="json"))
    else:
        say("\n".join(_lines(receipt)))


def _lines(receipt: VoidReceipt) -> list[str]:
    kinds = ", ".join(f"{kind} {count:,}" for kind, count in receipt.kinds.items())
    facts = f"{counted(receipt.voided, 'fact')} ({kinds})"
    more = " ..." if receipt.ids[_IDS_SHOWN:] else ""
    listed = [f"Ids: {' '.join(receipt.ids[:_IDS_SHOWN])}{more}"] if receipt.ids else []
    if receipt.id is None:
        return [f"Dry run, nothing appended. This would void {facts}.", *listed]
    return [
        f"{receipt.id}: voided {facts}.",
        *listed,
        f"{counted(receipt.outcomes_withdrawn, 'outcome')} withdrawn and "
        f"{receipt.outcomes_derived:,} derived anew. Any that is right can now be sent again.",
    ]
