"""Groups closed trades by each thing that is known of them, to show where the money went."""

from collections import defaultdict
from collections.abc import Iterable

from ..schemas.base import Record
from ..schemas.buckets import UNKNOWN, Bucket, buckets_of, holding_bucket
from ..schemas.conditions import FEATURES
from ..schemas.fields import Amount
from ..schemas.times import DAY
from .results import by_currency, mean_return_pct, net_pnl
from .runs import ClosedTrade

_TITLES = {
    "agent": "Agent",
    "symbol": "Symbol",
    "side": "Side",
    "tag": "Tag",
    "exit_reason": "Exit reason",
    "weekday": "Weekday (UTC)",
    "hour": "Hour (UTC)",
    "holding_time": "Holding time",
    "size": "Size",
    "leverage": "Leverage",
    "confidence": "Stated confidence",
    "streak": "Streak before",
}
# Each value of `by`, with its title, in the order of the rows.
DIMENSIONS = _TITLES | {
    name: name.replace("_", " ").capitalize() for name in FEATURES if name not in _TITLES
}


class Breakdown(Record):
    """Sums up the trades in one currency that share a value. `value` is a bucket's label."""

    by: str
    value: str
    currency: str
    trades: int
    pnl: Amount
    wins: int
    losses: int
    mean_return_pct: float | None


def breakdowns_of(trades: Iterable[ClosedTrade]) -> list[Breakdown]:
    """Gives rows by currency, then by dimension, and then in natural order or worst first.

    The rows of one currency and dimension add up to the total, but a trade counts under each tag.
    """
    rows = []
    for currency, book in by_currency(trades).items():
        for by in DIMENSIONS:
            groups = defaultdict(list)
            for trade in book:
                for bucket in _buckets(by, trade):
                    groups[bucket].append(trade)
            ranked = [(key.order, _row(by, key, currency, group)) for key, group in groups.items()]
            ranked.sort(key=lambda each: (each[0], each[1].pnl, each[1].value))
            rows += [row for _, row in ranked]
    return rows


def _buckets(by: str, trade: ClosedTrade) -> list[Bucket]:
    match by:
        case "exit_reason":
            return [Bucket(0, trade.exit_reason) if trade.exit_reason else UNKNOWN]
        case "holding_time":
            return [_holding_time(trade)]
        case "tag":  # Those that came after the entry count too.
            return buckets_of(by, trade.tags)
        case _:
            return buckets_of(by, trade.features.get(by))


def _holding_time(trade: ClosedTrade) -> Bucket:
    """Dates alone tell only a span of days, and one time for entry and exit tells nothing."""
    held = trade.closed_at - trade.opened_at
    is_known = held >= 2 * DAY if trade.features.get("hour") is None else held > 0
    return holding_bucket(held) if is_known else UNKNOWN


def _row(by: str, bucket: Bucket, currency: str, trades: list[ClosedTrade]) -> Breakdown:
    return Breakdown(
        by=by,
        value=bucket.label,
        currency=currency,
        trades=len(trades),
        pnl=net_pnl(trades),
        wins=sum(trade.pnl > 0 for trade in trades),
        losses=sum(trade.pnl < 0 for trade in trades),
        mean_return_pct=mean_return_pct(trades),
    )
