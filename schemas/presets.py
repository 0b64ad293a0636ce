"""`hotstove init` starts a desk with these policy keys.

None needs more than a check's size. So `limits.stale_s` and `limits.require_stop` are left off.
"""

from decimal import Decimal
from typing import Any

from .amounts import plain

STARTING_RULES: dict[str, Any] = {
    "veto.rule": "audited",
    "veto.stale_bars": 3,
    "states.cooked_account_pct": 3,
}


def starting_limits(cash: Decimal) -> dict[str, Any]:
    """Gives the limits for an account that starts with this much."""
    return {
        "limits.max_order": plain(cash / 4),
        "limits.max_position": plain(cash / 2),
        "limits.max_exposure_pct": 100,
        "limits.max_leverage": 3,
        "limits.max_open_trades": 10,
        "limits.risk_per_trade_pct": 2,
        "limits.daily_loss_pct": 5,
        "limits.drawdown_pct": 20,
        "limits.entries_per_hour": 30,
        "limits.cooldown_losses": 4,
        "limits.cooldown_s": 3600,
    }
