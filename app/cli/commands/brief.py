"""`hotstove brief`"""

from typing import Annotated

import typer

from ....schemas.symbols import normal_symbol
from ...runtime.pipeline import open_pipeline
from ..options import AsJson, settings_of
from ..terminal import note, print_json, say, stages


def run(
    context: typer.Context,
    symbol: Annotated[str, typer.Argument(metavar="SYMBOL")],
    chain: Annotated[str | None, typer.Option(help="Favour knowledge about this chain.")] = None,
    text: Annotated[str | None, typer.Option(help="Favour knowledge like these words.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the knowledge that the advisor would be given for a signal on this symbol."""
    settings = settings_of(context)
    with stages() as report, open_pipeline(settings, report) as pipeline:
        brief = pipeline.brief(settings.desk, normal_symbol(symbol), chain, text)
    if as_json:
        print_json(brief.to_object())
    elif brief.chunks:
        say(brief.text)
    else:
        note(f"Desk {settings.desk!r} has no live knowledge, or its policy shows none.")
