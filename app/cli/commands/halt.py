"""`hotstove halt`"""

import typer

from ..halting import set_halt
from ..options import AsJson, By, OneAgent, Reason


def run(
    context: typer.Context,
    agent: OneAgent = None,
    reason: Reason = "no reason given",
    by: By = None,
    as_json: AsJson = False,
) -> None:
    """Refuse every entry of the desk, or of one agent, until `hotstove resume`. Exits pass."""
    set_halt(context, agent, reason, by, halted=True, as_json=as_json)
