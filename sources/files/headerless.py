"""Names the columns of a table that has no header, from the shape of its values."""

import re
from collections import Counter
from contextlib import suppress
from itertools import pairwise

from ...schemas.errors import BadInput
from .moments import guess_moment
from .numbers import looks_like_number, settle_decimal_mark, to_float
from .sides import side_of

# One letter for each cell: a written time, a time of day, a number,
# a number with a unit, true or false, a side, a direction such as Open Long, a word, nothing.
_LAYOUTS = {
    r"n{6}bb?": "id,price,quantity,,,time,is buyer maker",
    r"n{5}bb?": "id,price,quantity,,time,is buyer maker",
    r"twsnuu[un]": "time,pair,side,price,executed,total,fee",
    r"twdn{5}": "time,coin,dir,px,sz,ntl,fee",
    r"wwwtswn{5}.*": "txid,,pair,time,side,,price,cost,fee,vol",
    r"wnwstnwn{3}w": ",trade id,product,side,time,size,,price,fee,total,fee unit",
}
_TIMED = re.compile(r"(?P<symbol>w?)(?P<time>tc|[tn])(?P<named>w?)(?P<numbers>n+).*")
# Most exports use the first order. Bitfinex and KuCoin use the second, and Coinbase the third.
_BAR_ORDERS = (
    ("open", "high", "low", "close"),
    ("open", "close", "high", "low"),
    ("low", "high", "open", "close"),
)
_UNKNOWN = (
    "there is no header, and the values do not show what each column is; add a first line like "
    "time,open,high,low,close,volume or time,symbol,side,quantity,price,fee"
)


def guess_header(sample: list[list[str]]) -> list[str]:
    shapes = [
        Counter(map(_shape, cells)).most_common(1)[0][0] for cells in zip(*sample, strict=True)
    ]
    shape = "".join(shapes)
    known = (names for layout, names in _LAYOUTS.items() if re.fullmatch(layout, shape))
    header = next(known, "").split(",")
    if len(header) == 1:
        header = _market_header(shape, sample)
    return header + [""] * (len(shape) - len(header))


def _shape(cell: str) -> str:
    if not cell:
        return "-"
    if looks_like_number(cell):
        return "n"
    if guess_moment(cell) is not None:
        return "t"
    if re.fullmatch(r"\d\d?:\d\d[\d:.]*(?: ?[AP]M)?", cell):
        return "c"
    if cell.lower() in ("true", "false"):
        return "b"
    if side_of(cell):
        return "d" if " " in cell else "s"
    return "u" if re.fullmatch(r"[\d.,]+ ?[A-Z][A-Z\d]*", cell) else "w"


def _market_header(shape: str, sample: list[list[str]]) -> list[str]:
    found = _TIMED.fullmatch(shape)
    if found is None or not _mostly([_is_time(row[found.start("time")]) for row in sample]):
        raise BadInput(_UNKNOWN)
    header = ["symbol"] * len(found["symbol"]) + ["date", "time"][-len(found["time"]) :]
    header += ["symbol"] * len(found["named"])
    rows = _numbers([row[slice(*found.span("numbers"))] for row in sample])
    count = len(found["numbers"])
    if rows and count >= 4:
        return header + _bar_header(rows)
    if rows and count == 1:
        return [*header, "price"]
    if rows and all(0 <= row[1] - row[0] <= row[0] / 50 for row in rows):
        return [*header, "bid", "ask", "volume"][: len(shape)]
    # With a symbol or a side these may be fills, where price and quantity come in any order.
    if rows and count == 2 and "symbol" not in header and _steadier_first(rows):
        return [*header, "price", "volume"]
    raise BadInput(_UNKNOWN)


def _is_time(cell: str) -> bool:
    """Five digits would be a spreadsheet's day, but with no heading they are as likely a price."""
    return guess_moment(cell) is not None and not re.fullmatch(r"\d{5}(?:[.,]\d+)?", cell)


def _mostly(checks: list[bool]) -> bool:
    """A bad row must not hide the layout: it is refused later, with its line."""
    return 3 * sum(checks) >= 2 * len(checks)


def _numbers(rows: list[list[str]]) -> list[list[float]]:
    rows = [row for row in rows if all(map(looks_like_number, row))]
    try:
        mark = settle_decimal_mark(((0, cell) for row in rows for cell in row), None)
    except BadInput:
        mark = "comma"  # Either reading shows the layout. The doubt is raised when rows are read.
    readable = []
    for row in rows:
        with suppress(ValueError):
            readable.append([to_float(cell, mark) for cell in row])
    return readable


def _steadier_first(rows: list[list[float]]) -> bool:
    """From trade to trade the price changes less than the quantity, unless that is constant."""
    price, quantity = (
        sum(abs(a[at] - b[at]) / (a[at] + b[at] or 1) for a, b in pairwise(rows)) for at in (0, 1)
    )
    return price <= quantity or not quantity


def _bar_header(rows: list[list[float]]) -> list[str]:
    fits = {
        order: [_is_bar(**dict(zip(order, row, strict=False))) for row in rows]
        for order in _BAR_ORDERS
    }
    order = max(fits, key=lambda order: sum(fits[order]))
    if not _mostly(fits[order]):
        raise BadInput(_UNKNOWN)
    if len(rows[0]) == 4:
        return [*order]
    # Kraken's API puts the average price before the volume. Binance puts the end after it.
    if len(rows[0]) == 7 and all(
        min(row[:4]) <= row[4] <= max(row[:4]) or not row[4] for row in rows
    ):
        return [*order, "", "volume"]
    ends = len(rows[0]) >= 10 and all(row[5] > 10**11 and row[5] % 1000 == 999 for row in rows[:3])
    return [*order, "volume", "close time"] if ends else [*order, "volume"]


def _is_bar(open: float, high: float, low: float, close: float) -> bool:
    return 0 < low <= min(open, close) and max(open, close) <= high
