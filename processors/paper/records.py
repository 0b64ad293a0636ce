"""These records hold the paper agents and the shadows of a symbol."""

from dataclasses import dataclass
from decimal import Decimal

from ...schemas.fields import Side
from ..ledger.records import Origin, TradeRecord


@dataclass(slots=True)
class Plan:
    """Says how a paper trade or a shadow is to end. Its time limit is in bars or in seconds."""

    take_profit_pct: Decimal
    stop_loss_pct: Decimal
    max_bars: int | None = None
    max_hold_s: int | None = None


@dataclass(slots=True)
class PaperTrader:
    """Holds a paper agent's turn count and working order in one symbol."""

    waited_bars: int = 0
    pending: str | None = None  # a signal that waits for its decision
    order: str | None = None  # an allowed signal that waits for the next tick
    order_size: Decimal | None = None
    exit_refused: bool = False  # an exit was refused, and is not tried again before the next turn


@dataclass(slots=True)
class Shadow:
    """Follows a refused entry. A paper agent's shadow has no trade until the next tick."""

    agent: str
    side: Side
    size: Decimal
    plan: Plan | None  # of a paper agent
    origin: Origin
    trade: TradeRecord | None = None
