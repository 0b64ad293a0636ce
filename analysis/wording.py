"""Spells amounts, times and tables alike in the terminal and in the report."""

import json
from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import NamedTuple

from ..schemas import times
from ..schemas.amounts import plain


class TextTable(NamedTuple):
    """Holds rows of text. The first `labels` columns name a row, and the rest are its figures."""

    headers: list[str]
    rows: list[list[str]]
    labels: int = 1


def number(value: Decimal | float, sign: str = "") -> str:
    """Shows cents, or below 1 four significant digits: 0.004 BTC must not read as 0.00."""
    if not value:
        return "0.00"
    places = 3 - Decimal(value).adjusted() if -1 < value < 1 else 2
    with localcontext(rounding=ROUND_HALF_UP):  # as the dashboard's browser rounds
        whole, _, fraction = f"{Decimal(str(value)):{sign},.{places}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(2, '0')}"


def price(value: Decimal | float) -> str:
    """Shows eight significant digits: a rate of 1.0845 must not read as 1.08."""
    return plain(Decimal(f"{value:.8g}"))


def money(value: Decimal | float, currency: str, sign: str = "+") -> str:
    return f"{number(value, sign)} {currency}".rstrip()


def monies(by_currency: Mapping[str, Decimal]) -> str:
    return ", ".join(money(value, currency) for currency, value in by_currency.items()) or "0"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def moment(micros: int) -> str:
    return f"{times.to_datetime(micros):%Y-%m-%d %H:%M:%S}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spelled_policy(pinned: Mapping[str, object]) -> str:
    """Spells policy keys as they are written after `--set`."""
    return " ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in pinned.items()
    )


def one_line(text: str) -> str:
    """Joins the lines of text that others wrote, so that none can pass for a line of ours."""
    return " ".join(text.split())
