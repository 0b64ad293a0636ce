"""Reads tables of the market's single trades or quotes."""

from collections.abc import Iterator

from ...schemas.base import Fact
from ...schemas.market import Tick
from .numbers import is_missing
from .reading import PassOver, Reading


def read_ticks(reading: Reading) -> Iterator[tuple[int, Fact]]:
    sheet, symbol_of = reading.sheet, reading.symbols()
    last, bid, ask = (reading.numeric(role, sheet.column(role)) for role in ("price", "bid", "ask"))
    volume = reading.numeric("volume", sheet.column("volume", "quantity"))

    # MetaTrader 5 writes only the side that changed, and says which under <FLAGS>.
    writes_changes = "flags" in sheet.names and not sheet.has("symbol")
    held: tuple[int, float | None, float | None] = (0, None, None)

    def to_tick(line: int, time: int, cells: list[str]) -> Tick:
        nonlocal held
        quotes = reading.optional(cells, bid), reading.optional(cells, ask)
        if writes_changes and time >= held[0]:
            quotes = quotes[0] or held[1], quotes[1] or held[2]
            held = (time, *quotes)
        if quotes[0] and quotes[1]:
            price = reading.optional(cells, last) or (quotes[0] + quotes[1]) / 2
        elif last is not None and not (any(quotes) and is_missing(cells[last])):
            price = reading.number(cells, last)
        else:
            raise PassOver("a quote needs both a bid and an ask")
        return Tick(
            time=time,
            symbol=symbol_of(cells),
            price=price,
            bid=quotes[0] or None,
            ask=quotes[1] or None,
            volume=reading.optional(cells, volume),
        )

    return reading.facts(to_tick)
