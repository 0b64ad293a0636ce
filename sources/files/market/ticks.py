"""Reads tables of the market's single trades or quotes, and of the Fear & Greed index."""

from ....schemas.market import Tick
from ...fear_greed import fear_greed
from ..figures import Facts
from ..tables.reading import PassOver, Reading, Row


def read_ticks(reading: Reading) -> Facts:
    sheet = reading.sheet
    reading.find("price", "bid", "ask", numeric=True)
    reading.use("volume", sheet.column("volume", "quantity"), numeric=True)

    # MetaTrader 5 writes only the side that changed, and says which under <FLAGS>.
    writes_changes = "flags" in sheet.names and not sheet.has("symbol")
    held: tuple[int, float | None, float | None] = (0, None, None)

    def to_tick(row: Row, time: int) -> Tick:
        nonlocal held
        bid, ask = row.optional("bid"), row.optional("ask")
        if writes_changes and time >= held[0]:
            bid, ask = bid or held[1], ask or held[2]
            held = (time, bid, ask)
        if bid and ask:
            price = row.optional("price") or (bid + ask) / 2
        elif "price" in row.cells and (row["price"] or not (bid or ask)):
            price = row.number("price")
        else:
            raise PassOver("a quote needs both a bid and an ask")
        return Tick(
            time=time,
            symbol=row.symbol,
            price=price,
            bid=bid or None,
            ask=ask or None,
            volume=row.optional("volume"),
        )

    return reading.facts(to_tick)


def read_index(reading: Reading) -> Facts:
    named = reading.sheet.column("index")
    reading.need("index", reading.sheet.names.index("value") if named is None else named)
    reading.find("mood")
    return reading.facts(
        lambda row, time: fear_greed(time, row.number("index"), row.cells.get("mood", "")[:20])
    )
