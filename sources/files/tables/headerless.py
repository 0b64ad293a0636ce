"""Names the columns of a table that has no header, from the shape of its values."""

import re
from collections import Counter
from contextlib import suppress
from itertools import pairwise

from ....schemas import times
from ....schemas.errors import BadInput
from ..cells.clock import guess_moment
from ..cells.numbers import infer_decimal_mark, looks_like_number, to_float
from ..cells.sides import side_of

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
_TIMED = re.compile(
    r"(?P<symbol>w?)(?P<index>n(?=t))?(?P<time>tc|[tn])(?P<named>w?)(?P<numbers>n+).*"
)
# Most exports use the first order. Bitfinex and KuCoin use the second, and Coinbase the third.
_BAR_ORDERS: tuple[tuple[str, ...], ...] = (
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
    header = ["symbol"] * len(found["symbol"]) + [""] * len(found["index"] or "")
    header += ["date", "time"][-len(found["time"]) :] + ["symbol"] * len(found["named"])
    sample = sorted(sample, key=lambda row: _instant(" ".join(row[slice(*found.span("time"))])))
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


def _instant(text: str) -> int:
    moment = guess_moment(text) or 0
    return moment if isinstance(moment, int) else times.from_datetime(moment)


def _mostly(checks: list[bool]) -> bool:
    """A bad row must not hide the layout: it is refused later, with its line."""
    return 3 * sum(checks) >= 2 * len(checks)


def _numbers(rows: list[list[str]]) -> list[list[float]]:
    rows = [row for row in rows if all(map(looks_like_number, row))]
    try:
        mark = infer_decimal_mark(((0, cell) for row in rows for cell in row), None)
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
    order = list(max(fits, key=lambda order: sum(fits[order])))
    if not _mostly(fits[tuple(order)]):
        raise BadInput(_UNKNOWN)
    open_, close = order.index("open"), order.index("close")
    if _closes_first([(row[open_], row[close]) for row in rows]):
        order[open_], order[close] = "close", "open"
    count = len(rows[0])
    if count >= 10 and all(row[5] > 10**11 and row[5] % 1000 == 999 for row in rows[:3]):
        return [*order, "volume", "close time"]
    if count > 5 and _fifth_is_a_price(rows):
        # More columns than theirs are a chart's indicators, with the volume anywhere among them.
        return [*order, "", "volume"] if count <= 7 else [*order]
    return [*order, "volume"][:count]


def _closes_first(pairs: list[tuple[float, float]]) -> bool:
    """Open and close both lie within a bar's range. But a bar opens near the last close."""
    as_given = sum(abs(late[0] - early[1]) for early, late in pairwise(pairs))
    swapped = sum(abs(late[1] - early[0]) for early, late in pairwise(pairs))
    varied = len({round(one - other, 9) for one, other in pairs}) >= 5
    return varied and 3 * swapped < 2 * as_given


def _fifth_is_a_price(rows: list[list[float]]) -> bool:
    """Yahoo's adjusted close and Kraken's average price stand before the volume."""
    shares = [row[4] / row[3] for row in rows if row[3] > 0 and row[4] > 0]
    varied = len({row[4] for row in rows}) > 1
    return (
        varied
        and len(shares) > 1
        and min(shares) > 0.3
        and max(shares) < min(1.2, 1.25 * min(shares))
    )


def _is_bar(open: float, high: float, low: float, close: float) -> bool:
    return 0 < low <= min(open, close) and max(open, close) <= high
