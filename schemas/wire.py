"""Writes Avro bodies, and reads the body of a plain bar.

fastavro interprets its schema anew for each record, which costs twice what these do. It
reads everything else, and the tests hold both directions against it.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from operator import call
from struct import Struct
from typing import Any

from .amounts import EXACT, PLACES, PRECISION
from .avro import DECIMAL

Writer = Callable[[Any], bytes]

BAR_HEAD = b"\0\0\0\0\3"  # the one schema whose layout `read_bar` knows

_TOO_MANY_UNITS = 10**PRECISION
# A bar's fields up to its volume, by the byte that gives the length of its symbol.
_BAR_LAYOUTS = {bytes([2 * size]): Struct(f"<5x8sBB8sx{size}sdBdBdBdBd") for size in range(64)}


@lru_cache(maxsize=4096)
def _long(value: int) -> bytes:
    if not -(2**63) <= value < 2**63:
        raise OverflowError(f"{value} does not fit in an Avro long")
    rest, written = (value << 1) ^ (value >> 63), bytearray()
    while rest > 0x7F:
        written.append(rest & 0x7F | 0x80)
        rest >>= 7
    written.append(rest)
    return bytes(written)


def _string(text: str) -> bytes:
    data = text.encode()
    return _long(len(data)) + data


def _decimal(value: Decimal) -> bytes:
    scaled = value.scaleb(PLACES, EXACT)
    units = int(scaled)
    if units != scaled or abs(units) >= _TOO_MANY_UNITS:
        raise ValueError(f"{value} does not fit in {PRECISION} digits with {PLACES} places")
    size = units.bit_length() // 8 + 1
    return _long(size) + units.to_bytes(size, signed=True)


# In a union of several types, a value's class names its branch.
_PRIMITIVES: dict[str, tuple[type, Writer]] = {
    "null": (type(None), lambda _: b""),
    "boolean": (bool, (b"\0", b"\1").__getitem__),
    "long": (int, _long),
    "double": (float, Struct("<d").pack),
    "string": (str, _string),
}


def writer(schema: Any) -> Writer:
    """Builds the function that writes a value of this schema. A record's value is its model."""
    match schema:
        case str():
            return _PRIMITIVES[schema][1]
        case ["null", other]:
            write = writer(other)
            return lambda value: b"\0" if value is None else b"\2" + write(value)
        case list():
            branches = {
                _PRIMITIVES[name][0]: (_long(n), writer(name)) for n, name in enumerate(schema)
            }
            return lambda value: (branch := branches[type(value)])[0] + branch[1](value)
        case {"type": "array", "items": items}:
            write = writer(items)
            return lambda values: _block([*map(write, values)]) if values else b"\0"
        case {"type": "map", "values": items}:
            write = writer(items)
            return lambda by: _block([_string(k) + write(by[k]) for k in by]) if by else b"\0"
        case {"type": "record", "fields": fields}:
            writers = [writer(field["type"]) for field in fields]
            names = [field["name"] for field in fields]
            return lambda model: b"".join(map(call, writers, map(model.__dict__.get, names)))
    return _decimal if schema == DECIMAL else _long  # What remains is a timestamp.


def _block(items: list[bytes]) -> bytes:
    return _long(len(items)) + b"".join(items) + b"\0"


def read_long(payload: bytes, at: int) -> tuple[int, int]:
    """Gives the integer that starts at this offset, and the offset after it."""
    value = shift = 0
    while payload[at] & 0x80 and shift < 63:
        value |= (payload[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    value |= payload[at] << shift
    return (value >> 1) ^ -(value & 1), at + 1


@lru_cache(maxsize=1024)
def _time(written: bytes) -> int | None:
    """Reads a long of exactly eight bytes, which any time from 1979 on takes."""
    bits = int.from_bytes(written, "little")
    if bits & 0x8080808080808081 != 0x0080808080808080:
        return None
    # The bytes' seven-bit groups are joined in pairs, in fours, and then all eight.
    bits = bits & 0x007F007F007F007F | (bits & 0x7F007F007F007F00) >> 1
    bits = bits & 0x00003FFF00003FFF | (bits & 0x3FFF00003FFF0000) >> 2
    return (bits & 0xFFFFFFF | bits >> 32 << 28) >> 1


@lru_cache(maxsize=1024)
def _interval(tail: bytes) -> int | None:
    """Reads the end of a tick that has an interval, and no bid, ask or venue."""
    interval_s = read_long(tail + b"\0\0\0\0", 3)[0]
    return interval_s if tail == b"\0\0\2" + _long(interval_s) + b"\0" else None


def read_bar(payload: bytes) -> dict[str, Any] | None:
    """Gives the fields of a framed tick if it is a bar as files give them, and else None."""
    layout = _BAR_LAYOUTS.get(payload[23:24])
    if layout is None or not 0 < len(payload) - layout.size < 10:
        return None
    time, a, b, received, symbol, price, c, first, d, high, e, low, f, volume = layout.unpack_from(
        payload
    )
    time, received = _time(time), _time(received)
    interval_s = _interval(payload[layout.size :])
    # The letters are the branches of the unions: the id is null, and the others are given.
    if not (time and received and interval_s and a == 0 and b == c == d == e == f == 2):
        return None
    return {
        "time": time,
        "received": received,
        "symbol": symbol.decode(),
        "price": price,
        "open": first,
        "high": high,
        "low": low,
        "volume": volume,
        "interval_s": interval_s,
    }
