"""Holds what a user can say about files, to decide what they leave open."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Literal

DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal["point", "comma"]
NegativeFees = Literal["cost", "rebate"]
TradeKind = Literal["fills", "ticks"]


@dataclass(frozen=True)
class Options:
    """Each field is a flag of `hotstove ingest`."""

    symbol: str | None = None
    agent: str | None = None
    zone: tzinfo | None = None
    interval_s: int | None = None
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    negative_fees: NegativeFees | None = None
    kind: TradeKind | None = None
    columns: tuple[tuple[str, str], ...] = ()
