"""Reads numbers as people and spreadsheets spell them."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from ....schemas.amounts import EXACT
from ..options import DecimalMark
from ..summary import BadLine, shown

_MISSING = {"", "-", "--", "null", "none", "nan", "na", "n/a", "#n/a"}
_SCALES = {"": 0, "k": 3, "m": 6, "b": 9, "t": 12}
_CURRENCY_SIGNS = re.compile(r"(?:US|R)?[$€£¥₿₹₩]")
_UNIT = re.compile(r"(?<=[\d\s])[A-Za-z]{2,12}$")
_DIGITS = re.compile(r"[\d.,]*\d")
_THREE_AFTER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUP_SPACE = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3})")


def _spelling(point: str, group: str) -> re.Pattern[str]:
    thousand = rf"[{group} '\u2019]\d{{3}}"
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{thousand})*|(?:[{group}]\d\d)*){thousand}"  # or 12,34,567
    return re.compile(
        rf"(?P<sign>[-+]?) ?(?=[{point}]?\d)(?P<whole>\d*|{grouped})(?:[{point}](?P<part>\d*))?"
        r"(?:e(?P<power>[-+]?\d{1,3})| ?(?P<scale>[kmbt]))?",
        re.IGNORECASE | re.ASCII,
    )


_SPELLINGS = {"point": _spelling(".", ","), "comma": _spelling(",", ".")}


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def looks_like_number(cell: str) -> bool:
    if cell.isascii() and cell.replace(".", "", 1).isdigit():
        return True
    return any(spelling.fullmatch(_tidy(cell)) for spelling in _SPELLINGS.values())


def split_unit(cell: str, base: str = "") -> tuple[str, str]:
    """Parts a number from its unit. A pair's `base` is tried first, since 101INCH is ten 1INCH."""
    found, base = _UNIT.search(cell), base.upper()
    is_base = base and cell.upper().endswith(base) and not base.isdigit()
    unit = base if is_base else found[0] if found else ""
    return (cell[: -len(unit)].strip(), unit) if 0 < len(unit) < len(cell) else (cell, "")


def whole_id(text: str) -> str:
    """pandas and spreadsheets write the id 12 as 12.0."""
    whole, mark, zeros = text.replace(",", ".").partition(".")
    return whole if mark and whole.isdigit() and not zeros.strip("0") else text


def to_decimal(cell: str, mark: DecimalMark) -> Decimal:
    found = _SPELLINGS[mark].fullmatch(_tidy(cell)) if len(cell) <= 100 else None
    if found is None:
        raise ValueError(f"{shown(cell)} is not a number with a decimal {mark}; correct it")
    whole = re.sub(r"\D", "", found["whole"])
    value = Decimal(f"{found['sign']}{whole or 0}.{found['part'] or ''}")
    return value.scaleb(int(found["power"] or _SCALES[(found["scale"] or "").lower()]), EXACT)


def to_float(cell: str, mark: DecimalMark) -> float:
    if mark == "point" and cell.replace(".", "", 1).isdecimal():
        return float(cell)
    return float(to_decimal(cell, mark))


def _tidy(cell: str) -> str:
    text = _CURRENCY_SIGNS.sub("", unicodedata.normalize("NFKC", cell), count=1)
    text = text.replace("\u2212", "-").strip()
    return f"-{text[1:-1].strip()}" if text.startswith("(") and text.endswith(")") else text


def infer_decimal_mark(cells: Iterable[tuple[int, str]], separator: str | None) -> DecimalMark:
    """The first number that can be read only one way speaks for the whole file."""
    doubt: tuple[int, str] | None = None
    for line, cell in cells:
        found = _DIGITS.search(_GROUP_SPACE.sub("", cell))
        digits = found[0] if found else ""
        last = max(digits.rfind("."), digits.rfind(","))
        if last < 0:
            continue
        if not _THREE_AFTER.fullmatch(digits):
            repeats = digits.count(digits[last]) > 1
            return "point" if (digits[last] == ".") != repeats else "comma"
        # Points group thousands only where commas are decimal, and there fields end in ";".
        if digits[last] == "," or separator == ";":
            doubt = doubt or (line, cell)
    if doubt is None:
        return "point"
    raise BadLine(
        doubt[0],
        f"the mark in {shown(doubt[1])} may be decimal or may group thousands, and no other "
        "number settles it; give --decimal point or --decimal comma",
    )
