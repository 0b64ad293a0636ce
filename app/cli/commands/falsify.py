"""`hotstove falsify`"""

from typing import Annotated

import typer

from ....analysis import falsify
from ....analysis.chance import against_chance
from ....analysis.runs import refold
from ....analysis.shuffle import Shuffle
from ....analysis.time_order import against_shuffles
from .. import terminal
from ..analysing import Watched, desk_facts, keep_falsification
from ..options import AsJson, settings_of
from ..summaries import print_table


def run(
    context: typer.Context,
    shuffles: Annotated[
        int, typer.Option(min=0, max=10_000, help="How often to shuffle the bars. 0 skips that.")
    ] = 39,
    shuffle: Annotated[
        Shuffle, typer.Option(help="Shuffle the bars' returns, or their price levels.")
    ] = "returns",
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same shuffles.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Test the claim that the memory helps. The log is not written.

    The veto is held against chance refusals and, for paper agents, against shuffled bars.
    """
    settings = settings_of(context)
    if shuffle == "levels":
        terminal.warn(falsify.LEVELS_WARNING)
    time_order = None
    with desk_facts(settings) as facts:
        actual = refold(Watched(facts))
        if actual.paper_signals and shuffles:
            with terminal.progress("Orders of the bars traded", shuffles + 1) as advance:
                time_order = against_shuffles(facts, shuffle, shuffles, seed, advance)
    result = falsify.falsification(actual, against_chance(actual), time_order)
    if as_json:
        terminal.print_json(result.model_dump(mode="json"))
    else:
        _print(result)
    keep_falsification(settings, result)


def _print(result: falsify.Falsification) -> None:
    if result.chance.vetoed:
        terminal.say("Chance refusals", "bold")
        terminal.say(f"{falsify.chance_text(result.chance)}\n")
    if time_order := result.time_order:
        terminal.say("Shuffled bars", "bold")
        terminal.say(falsify.shuffles_text(time_order))
        print_table(falsify.time_order_table(time_order))
        for currency, ranking in time_order.currencies.items():
            terminal.say(falsify.criterion_text(currency, ranking))
        terminal.say()
    terminal.say(result.verdict, "bold")
