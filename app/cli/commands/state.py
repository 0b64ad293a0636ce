"""`hotstove state`"""

from typing import Annotated

import typer

from ....processors.chains.labels import labelled
from ....schemas.times import parse_time
from ...runtime.pipeline import open_pipeline
from ..halting import print_halts, print_limits
from ..hints import point_to_other_desks, warn_of_clock
from ..leaderboard import print_accounts, print_leaderboard, print_positions, print_rules
from ..options import AsJson, settings_of
from ..terminal import print_json, say, stages


def run(
    context: typer.Context,
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="As the desk stood then, like 2024-05-01T12:00:00Z."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the desk's agents, best first, with their accounts, positions and reputations."""
    settings = settings_of(context)
    moment = None if at is None else parse_time("--at", at)
    with stages() as report, open_pipeline(settings, report) as pipeline:
        state = pipeline.state(settings.desk, moment)
        if not (as_json or state["agents"]):
            say(f"Desk {settings.desk!r} has no agents" + (f" at {at}." if at else " yet."))
            print_halts(state)
            point_to_other_desks(pipeline)
            return
        if moment is None:
            warn_of_clock(pipeline)
    if as_json:
        print_json(state)
        return
    say(f"Desk {settings.desk!r} at {state['time']}\n")
    agents = state["agents"].items()
    state["agents"] = {name: labelled(each, each.get("coins", {})) for name, each in agents}
    print_halts(state)
    print_leaderboard(state)
    print_accounts(state)
    print_positions(state)
    print_rules(state)
    print_limits(state)
    say(f"\nDigest: {state['digest']}")
