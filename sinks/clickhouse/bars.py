"""Turns runs of encoded bars into rows by the column, which is far faster than decoding each.

The bars of a series differ only in their times and numbers, so one is decoded and the others are
read beside it. Their numbers go unchecked: the fold rejects a bad one, and the views then hide it.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...schemas import codec, wire
from ...schemas.market import Tick
from .tables import facts_to_arrow

Record = tuple[int, str, bytes]  # position, desk, payload

_WORTH_COLUMNS = 100
# These are offsets in the layout that `wire.read_bar` knows. The numbers follow the symbol.
_TIMES = {"time": 5, "received": 15}
_SYMBOL = 23
_NUMBERS = {"price": 0, "open": 9, "high": 18, "low": 27, "volume": 36}


def split_bars(records: Iterable[Record]) -> tuple[list[pa.Table], list[Record]]:
    """Returns a table for each long series of plain bars, and all other records in their order."""
    series: dict[tuple[str, int, bytes], list[Record]] = defaultdict(list)
    tables: list[pa.Table] = []
    others: list[Record] = []
    for record in records:
        _, desk, payload = record
        if payload.startswith(wire.BAR_HEAD) and len(payload) > _SYMBOL:
            symbol = payload[_SYMBOL : _SYMBOL + 1 + payload[_SYMBOL] // 2]
            series[desk, len(payload), symbol].append(record)
        else:
            others.append(record)
    for (_, _, symbol), run in series.items():
        if len(run) >= _WORTH_COLUMNS:
            with suppress(codec.Undecodable):
                first = codec.decode_fact(run[0][2])
                if type(first) is Tick and wire.read_bar(run[0][2]):
                    table, run = _like(first, run, _SYMBOL + len(symbol))
                    tables.append(table)
        others += run
    return tables, sorted(others)


def _like(first: Tick, run: list[Record], numbers_at: int) -> tuple[pa.Table, list[Record]]:
    """Returns the rows of the bars that are laid out as the first, and the records that are not."""
    positions, desks, payloads = zip(*run, strict=True)
    rows = np.frombuffer(b"".join(payloads), np.uint8).reshape(len(run), -1)
    fixed_bits = np.full(rows.shape[1], 0xFF, np.uint8)
    columns: dict[str, np.ndarray] = {"position": np.array(positions)}
    for name, at in _TIMES.items():
        fixed_bits[at : at + 8] = [0x81, *[0x80] * 7]  # The sign, and the bits that say "more".
        groups = (rows[:, at : at + 8] & 0x7F).astype(np.int64)
        columns[name] = (groups << np.arange(0, 56, 7)).sum(axis=1) >> 1
    for name, offset in _NUMBERS.items():
        span = slice(numbers_at + offset, numbers_at + offset + 8)
        fixed_bits[span] = 0
        columns[name] = rows[:, span].copy().view("<f8").ravel()
    differs = ((rows ^ rows[0]) & fixed_bits).any(axis=1)

    template = facts_to_arrow(Tick, [(desks[0], positions[0], first)])
    arrays = {name: pa.repeat(template[name][0], len(run)) for name in template.column_names}
    arrays |= {name: pa.array(values, arrays[name].type) for name, values in columns.items()}
    prefix, times = first.identity().removesuffix(str(first.time)), pa.array(columns["time"])
    arrays["id"] = pc.binary_join_element_wise(prefix, times.cast(pa.string()), "")
    table = pa.table(arrays, template.schema).filter(pa.array(~differs))
    return table, [run[index] for index in np.flatnonzero(differs)]
