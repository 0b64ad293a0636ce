"""Reads what a table says of a fill besides its money: why it came, and under what plan."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter

from ...schemas.fields import Leverage, Name, Price, Tags
from .numbers import is_missing
from .reading import Reading
from .sides import position_side_of
from .summary import shown

_POSITION_SIDES = {"long": "long", "short": "short", "both": None, "net": None}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NAME = TypeAdapter[Name](Name).validate_python
_TAGS = TypeAdapter[Tags](Tags).validate_python
_LEVERAGE = TypeAdapter[Leverage](Leverage).validate_python
_PRICE = TypeAdapter[Price](Price).validate_python


class FillNotes:
    """A cell that cannot be read is left out with a warning, as the trade is clear without it."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        readers: dict[str, Callable[[str, int], Any]] = {
            "position_side": lambda cell, _: _POSITION_SIDES[cell.lower()],
            "closes": lambda cell, _: _TRUTHS[cell.lower()],
            "reason": lambda cell, _: _NAME(cell),
            "tags": lambda cell, _: _TAGS(list(filter(None, re.split(r"\s*[,;|]\s*", cell)))),
            "leverage": lambda cell, at: self._number(cell.rstrip("xX"), at, _LEVERAGE),
            "stop_loss": lambda cell, at: self._number(cell, at, _PRICE),
        }
        sheet = reading.sheet
        self._types = sheet.candidates("side")
        flips = any(">" in word for at in self._types for word in sheet.values(at))
        self._one_way = sheet.layout.one_way or flips or sheet.has("position_side")
        self._columns = [
            (field, column, read)
            for field, read in readers.items()
            if (column := reading.note(field, reading.sheet.column(field))) is not None
        ]

    def of_row(self, line: int, cells: list[str]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for words in (cells[column] for column in self._types):
            if not self._one_way and (held := position_side_of(words)):
                fields["position_side"] = held
            if "liquidat" in words.lower():
                fields["reason"] = "liquidation"
        for field, column, read in self._columns:
            try:
                if not is_missing(cells[column]):
                    fields[field] = read(cells[column], column)
            except (KeyError, ValueError):
                heading = shown(self._reading.sheet.header[column])
                self._reading.summary.warn(f"its {heading} cannot be read, and is left out", line)
        return fields

    def _number(self, cell: str, column: int, checked: Callable[[float], Any]) -> Any:
        """Platforms write 0 where none was set."""
        number = self._reading.amount(cell, column)
        return checked(float(number)) if number else None
