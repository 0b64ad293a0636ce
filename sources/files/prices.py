"""Tables of market data: bars, and single trades or quotes."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from ...schemas import times
from ...schemas.base import Fact
from ...schemas.errors import BadInput
from ...schemas.market import Tick
from ...schemas.symbols import base_of, normal_symbol, quote_of
from .columns import note_of, plain_name
from .file_names import interval_in
from .intervals import end_of, gaps_s, settle_interval, span_s, spelled
from .numbers import is_missing
from .reading import PassOver, Reading, at_line
from .timing import Timing

_SymbolOf = Callable[[list[str]], str]
_LATEST = 7_000_000_000 * times.SECOND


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


def read_bars(reading: Reading, ends: Timing | None) -> Iterator[tuple[int, Fact]]:
    """`ends` is the column that says when each bar ended, if there is one."""
    sheet, symbol_of = reading.sheet, reading.symbols()
    close = reading.needed("close", sheet.column("close", "price"))
    open_, high, low = (reading.numeric(r, sheet.filled(r)) for r in ("open", "high", "low"))
    volume = reading.numeric("volume", _volume_column(reading, symbol_of))
    prices = [column for column in (open_, high, low, close) if column is not None]
    if len(prices) < 4:
        reading.summary.warn("it lacks an open, high or low column, so stops see less of each bar")
    dated_at_end = ends == reading.timing or _in_last_second(reading)
    interval_s = _interval_s(reading, symbol_of, None if dated_at_end else ends)
    reading.summary.interval_s = interval_s
    outside = 0

    def to_bar(line: int, time: int, cells: list[str]) -> Tick:
        nonlocal outside
        if is_missing(cells[close]) and all(is_missing(cells[column]) for column in prices):
            raise PassOver("it has no prices")
        if not 0 <= time < _LATEST:
            raise ValueError("time: a time must lie between the years 1970 and 2200")
        bar = Tick(
            time=_rounded_up(time) if dated_at_end else end_of(time, interval_s),
            symbol=symbol_of(cells),
            price=reading.number(cells, close),
            open=None if open_ is None else reading.number(cells, open_),
            high=None if high is None else reading.number(cells, high),
            low=None if low is None else reading.number(cells, low),
            volume=reading.optional(cells, volume),
            interval_s=interval_s,
        )
        if _leaves_its_range(bar):
            outside += 1
            reading.summary.warn("the open or close lies outside low and high; kept as it is", line)
        return bar

    yield from reading.facts(to_bar)
    if outside > 2 and outside * 2 > reading.summary.rows:
        raise BadInput("in most rows the close lies outside low and high; check the headings")


def _leaves_its_range(bar: Tick) -> bool:
    if bar.high is None or bar.low is None:
        return False
    return not (bar.low <= bar.price <= bar.high and bar.low <= (bar.open or bar.price) <= bar.high)


def _volume_column(reading: Reading, symbol_of: _SymbolOf) -> int | None:
    """Volume in the base asset if there is such a column, and not one that is all zeros."""
    sheet = reading.sheet
    try:
        symbol = normal_symbol(symbol_of(sheet.sample[0]))
    except (ValueError, IndexError):
        symbol = ""
    full = [plain_name(heading) + plain_name(note_of(heading)) for heading in sheet.header]
    base, quote = (
        [at for at, name in enumerate(full) if name == "volume" + plain_name(asset)]
        for asset in (base_of(symbol), quote_of(symbol))
    )
    columns = base + sheet.candidates("volume") + quote
    traded = (at for at in columns if any(value.strip("0.,") for value in sheet.values(at)))
    return next(traded, columns[0] if columns else None)


def _in_last_second(reading: Reading) -> bool:
    """Times such as 23:59:59.999 are those of a bar's end, whatever their heading says."""
    sample = reading.timing.sample(reading.sheet)
    seconds = {m // times.SECOND % 60 if isinstance(m, int) else m.second for m in sample}
    return seconds == {59}


def _rounded_up(end: int) -> int:
    """Exchanges date the end of a bar just before the start of the next."""
    short = -end % times.MINUTE
    return end + (short if short <= times.SECOND else -end % times.SECOND)


def _interval_s(reading: Reading, symbol_of: _SymbolOf, ends: Timing | None) -> int:
    gaps = gaps_s(_places(reading, symbol_of))
    interval_s = reading.options.interval_s or (ends and _stated_s(reading, ends))
    if not interval_s:
        whole_days = reading.timing.whole_days(reading.sheet)
        interval_s = settle_interval(gaps, interval_in(reading.names), whole_days)
    if overlapping := sum(gap < interval_s for gap in gaps):
        reading.summary.warn(
            f"bars are read as {spelled(interval_s)} long, but {overlapping:,} start sooner than "
            "that after the one before"
        )
    return interval_s


def _places(reading: Reading, symbol_of: _SymbolOf) -> Iterator[tuple[int, str]]:
    clock = reading.clock()
    for line, cells in reading.sheet.rows():
        try:
            yield clock.read(reading.timing.text(cells)), symbol_of(cells)
        except ValueError as error:
            raise at_line(line, error) from None


def _stated_s(reading: Reading, ends: Timing) -> int | None:
    """The usual span from start to end. One cut short by an outage does not count."""
    starts, stops = reading.clock(), reading.clock()
    spans: Counter[int] = Counter()
    for line, cells in islice(reading.sheet.rows(), 100):
        try:
            start = starts.read(reading.timing.text(cells))
            spans[span_s(_rounded_up(stops.read(ends.text(cells))) - start)] += 1
        except ValueError as error:
            raise at_line(line, error) from None
    return max((span for span in spans if span > 0), key=spans.__getitem__, default=None)
