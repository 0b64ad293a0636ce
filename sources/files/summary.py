"""Records what was understood of a file, and what was wrong with one."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from ...schemas import times
from ...schemas.errors import BadInput
from .figures import Figure, Total

FileKind = Literal["bars", "ticks", "fills", "trades", "facts", "observations", "transactions"]

_SYMBOLS_KEPT = 10_000


class BadLine(BadInput):
    """Reports a fault at a known line of a file. Staging adds the file's name."""

    def __init__(self, line: int, cause: object) -> None:
        super().__init__(str(cause))
        self.line = line


def shown(cell: str) -> str:
    """Quotes a file's own text for a message: short, with control characters escaped."""
    return repr(cell if len(cell) <= 40 else cell[:40] + "...")


@dataclass
class FileSummary:
    """`first` and `last` are times as the file gives them, so a bar's is usually its start.

    `figures` names those that its rows state, and `totals` holds those of its own summary.
    `left_out` lists the lines that may have moved a balance by an unknown amount.
    """

    path: str
    kind: FileKind = "facts"
    format: str = ""
    rows: int = 0
    first: int | None = None
    last: int | None = None
    symbols: set[str] = field(default_factory=set)
    interval_s: int | None = None
    zone: str = "UTC"
    columns: dict[str, str] = field(default_factory=dict)
    newest_first: bool = False
    spot: bool = False
    line_word: str = "line"
    figures: set[Figure] = field(default_factory=set)
    left_out: "array[int]" = field(default_factory=lambda: array("q"))
    totals: dict[Total, Decimal] = field(default_factory=dict)
    starting_cash: Decimal | None = None
    _warnings: dict[str, int | None] = field(default_factory=dict)
    _repeats: Counter[str] = field(default_factory=Counter)

    def count_row(self, time: int, symbol: str | None, rows: int = 1) -> None:
        self.rows += rows
        if self.first is None or time < self.first:
            self.first = time
        if self.last is None or time > self.last:
            self.last = time
        if symbol is not None and len(self.symbols) < _SYMBOLS_KEPT:
            self.symbols.add(symbol)

    def warn(self, cause: str, line: int | None = None) -> None:
        """One cause is told once, with the first line that had it and how many more did."""
        self._warnings.setdefault(cause, line)
        self._repeats[cause] += 1

    def leave_out(self, line: int, reason: str) -> None:
        self.warn(f"left out: {reason}", line)
        self.left_out.append(line)

    @property
    def warnings(self) -> list[str]:
        told = []
        for cause, line in self._warnings.items():
            more = self._repeats[cause] - 1
            others = f" and {more:,} more" if more else ""
            told.append(cause if line is None else f"{self.line_word} {line}{others}: {cause}")
        return told

    def to_object(self) -> dict[str, Any]:
        symbols = sorted(self.symbols)
        return {
            "path": self.path,
            "kind": self.kind,
            "rows": self.rows,
            "first": None if self.first is None else times.to_iso(self.first),
            "last": None if self.last is None else times.to_iso(self.last),
            "format": self.format,
            "symbol": symbols[0] if len(symbols) == 1 else None,
            "symbols": symbols,
            "interval_s": self.interval_s,
            "zone": self.zone,
            "columns": self.columns,
            "warnings": self.warnings,
        }
