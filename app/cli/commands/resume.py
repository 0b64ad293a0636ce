"""`hotstove resume`"""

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
    """Lift the halt of the desk, or of one agent. After a drawdown this resets the peak."""
    set_halt(context, agent, reason, by, halted=False, as_json=as_json)
