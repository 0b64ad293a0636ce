"""An entry is refused if its own stop or target lies on the wrong side of its price."""

from ....schemas.decisions import GateResult
from ...core.wording import number
from ..records import SignalRecord


def wrong_plan(signal: SignalRecord) -> GateResult | None:
    """Gives nothing for a sound plan, or for none."""
    plan, price, way = signal.origin.plan, signal.price, 1 if signal.side == "buy" else -1
    if plan is None or price is None:
        return None
    for name, level, lies in (
        ("stop_loss", plan.stop_loss, -way),
        ("take_profit", plan.take_profit, way),
    ):
        if level is not None and (level - price) * lies <= 0:
            detail = (
                f"a {signal.side} at {number(price)} needs its {name} "
                f"{'above' if lies > 0 else 'below'} that price, not at {number(level)}; "
                "correct it, or state the signal's price"
            )
            values = {"price": price, name: level}
            return GateResult(gate="plan", result="refused", detail=detail, values=values)
    return None
