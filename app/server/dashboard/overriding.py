"""Says which overrides could still change what becomes of a signal."""

from typing import Any

from ....analysis.explain import SignalExplanation
from ....processors.core import signals
from ....processors.core.state import DeskState


def override_choices(story: SignalExplanation, state: DeskState) -> dict[str, Any]:
    decision, outcome = story.decision, story.outcome
    signal = signals.find(state, story.id)
    if story.signal is None:
        return {"why_not": "Nobody asked before this trade, so there is nothing to override."}
    # A flip closes a trade of the other side, and its own may be yet to open.
    is_flip = decision and outcome and decision.entry and outcome.side != decision.side
    if outcome and not outcome.shadow and not is_flip:
        return {"why_not": "The trade has closed, so an override would change nothing."}
    if signal is None:
        return {"why_not": "The desk no longer holds this signal, so it cannot be overridden."}
    if decision is None:
        return {"allow": True, "refuse": True, "filled": signal.filled}
    was_cut = any(gate.result == "cut" for gate in decision.gates)
    return {
        "allow": decision.refused_by is not None or was_cut,
        "refuse": decision.allowed,
        "filled": signal.filled,
    }
