"""These records hold a symbol's prices, and the agents that its ticks concern."""

from collections import deque
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache

from ...schemas.market import Tick
from ..agents.records import PriceWatch
from ..chains.records import LaunchRecord
from ..paper.records import PaperTrader, Shadow
from ..social.records import Buy, Call, DumpWindow

MAX_SERIES = 64  # for each symbol
MAX_TIED_TICKS = 10_000
MAX_BARS = 1001
BEYOND_PRICES = 1e30
# A band holds the prices strictly between its ends.
ANY_PRICE = (0.0, BEYOND_PRICES)
NO_PRICE = (0.0, 0.0)


@dataclass(slots=True)
class Indicators:
    """Holds the running figures of a series. `closes` and `highs` end with the latest bar."""

    bars: int = 0
    close: float = 0.0
    ema_fast: float = 0.0
    ema_slow: float = 0.0
    macd_signal: float = 0.0
    gain: float = 0.0
    loss: float = 0.0
    variance_short: float = 0.0
    variance_long: float = 0.0
    volume: float = 0.0
    mean_volume: float = 0.0
    closes: list[float] = field(default_factory=list)  # cut back to MAX_BARS at twice that
    highs: list[float] = field(default_factory=list)


@dataclass(slots=True)
class Bar:
    close: float
    high: float
    volume: float
    id: str  # of its last tick
    time: int


@dataclass(slots=True)
class Jump:
    """Holds the latest bars while they lie over `bound` times away from those `before`."""

    before: Indicators
    bound: float
    bars: list[Bar] = field(default_factory=list)


@dataclass(slots=True)
class Series:
    """Follows the ticks of one symbol, venue and interval."""

    symbol: str
    key: str
    last: Tick
    time: int  # that of `last`, since a model's fields are slow to read
    tied: dict[str, str] = field(default_factory=dict)  # earlier ticks at the time of `last`
    indicators: Indicators = field(default_factory=Indicators)
    sample_high: float = 0.0  # of the raw ticks in the unfinished sample
    sample_volume: float = 0.0
    jump: Jump | None = None
    sound_price: float | None = None  # the price before `last`, while that one is in doubt
    warned: dict[str, int] = field(default_factory=dict)  # the latest outliers, to counts of bars


@dataclass(slots=True)
class Range:
    """Holds the lowest and highest price since some moment. With none, `high` is zero."""

    low: float = BEYOND_PRICES
    high: float = 0.0


@dataclass(slots=True)
class Market:
    """Dictionaries are keyed by agent, but for `series` and `shadows`."""

    symbol: str
    price: float | None = None
    priced_at: int = 0
    priced_by: str = ""
    series: dict[str, Series] = field(default_factory=dict)
    lead: str = ""  # the key of the series that gives the regime and the paper agents' turns
    siblings: list[str] = field(default_factory=list)  # those of `siblings_of` that the desk has

    lows: deque[tuple[int, float]] = field(default_factory=deque)  # states.tense_s
    highs: deque[tuple[int, float]] = field(default_factory=deque)
    tense_until: int = -1

    # The time and price of the latest self-reported fill, and under no name of a confirmed one.
    fill_prices: dict[str, tuple[int, Decimal]] = field(default_factory=dict)
    holders: dict[str, None] = field(default_factory=dict)
    traders: dict[str, PaperTrader] = field(default_factory=dict)
    shadows: dict[str, Shadow] = field(default_factory=dict)  # one for each agent and side
    closed_longs: dict[str, deque[PriceWatch]] = field(default_factory=dict)  # states.regret_s
    sales: dict[str, deque[PriceWatch]] = field(default_factory=dict)  # memory.sale_watch_s
    calls: dict[str, Call] = field(default_factory=dict)
    windows: dict[str, list[DumpWindow]] = field(default_factory=dict)
    buys: dict[str, Buy] = field(default_factory=dict)  # each buyer's latest; MAX_BUYERS
    launch: LaunchRecord | None = None

    entering: dict[str, int] = field(default_factory=dict)  # trades that have seen no whole bar
    wicks: dict[str, Range] = field(default_factory=dict)  # of the other trades and shadows
    closes: dict[str, Range] = field(default_factory=dict)  # of trades, and of sole holdings
    bands: dict[str, tuple[float, float]] = field(default_factory=dict)  # of accounts
    band: tuple[float, float] = ANY_PRICE  # it lies within all of `bands`


@lru_cache(maxsize=4096)
def siblings_of(symbol: str) -> tuple[str, ...]:
    """Gives the symbols whose prices can stand in for this one's, the best first.

    A spot pair and its linear and inverse perpetuals move together. A dated future or an option
    does not, and neither does a pair with another quote currency.
    """
    pair = symbol.partition(":")[0]
    base, _, quote = pair.partition("/")
    family = dict.fromkeys((pair, f"{pair}:{quote}", f"{pair}:{base}"))
    return tuple(name for name in family if name != symbol) if quote and symbol in family else ()
