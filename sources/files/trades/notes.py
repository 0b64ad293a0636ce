"""Reads what a table says of a trade besides its money: why it came, and under what plan."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter

from ....schemas.fields import Leverage, Name, Price, Tags
from ..cells.numbers import to_float
from ..cells.sides import position_side_of
from ..options import DecimalMark
from ..summary import shown
from ..tables.reading import Reading, Row

_POSITION_SIDES = {"long": "long", "short": "short", "both": None, "net": None}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NAME = TypeAdapter[Name](Name).validate_python
_TAGS = TypeAdapter[Tags](Tags).validate_python
_LEVERAGE = TypeAdapter[Leverage | None](Leverage | None).validate_python
_PRICE = TypeAdapter[Price | None](Price | None).validate_python
# Platforms write 0 where no leverage or stop was set.
_READERS: dict[str, Callable[[str, DecimalMark], Any]] = {
    "position_side": lambda cell, _: _POSITION_SIDES[cell.lower()],
    "closes": lambda cell, _: _TRUTHS[cell.lower()],
    "reason": lambda cell, _: _NAME(cell),
    "tags": lambda cell, _: _TAGS(list(filter(None, re.split(r"\s*[,;|]\s*", cell)))),
    "leverage": lambda cell, mark: _LEVERAGE(to_float(cell.rstrip("xX"), mark) or None),
    "stop_loss": lambda cell, mark: _PRICE(to_float(cell, mark) or None),
}


class Notes:
    """A cell that cannot be read is left out with a warning, as the trade is clear without it."""

    def __init__(self, reading: Reading) -> None:
        reading.find(*_READERS)
        flips = any(">" in cell for at in reading.groups["types"] for cell in reading.values(at))
        self._one_way = reading.layout.one_way or flips or reading.sheet.has("position_side")

    def of_row(self, row: Row) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for words in row.all("types"):
            if not self._one_way and (held := position_side_of(words)):
                fields["position_side"] = held
            if "liquidat" in words.lower():
                fields["reason"] = "liquidation"
        for role, read in _READERS.items():
            try:
                if cell := row[role]:
                    fields[role] = read(cell, row.reading.mark)
            except (KeyError, ValueError):
                unread = f"its {shown(row.reading.heading(role))} cannot be read, and is left out"
                row.reading.summary.warn(unread, row.line)
        return fields
