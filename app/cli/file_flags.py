"""The flags that say how to read files, for every command that takes some."""

from collections.abc import Callable
from typing import Annotated, TypeVar

import typer
from pydantic import TypeAdapter, ValidationError

from ...schemas.errors import BadInput
from ...schemas.fields import Name
from ...schemas.jsonl import describe
from ...sources.files.cells.clock import to_zone
from ...sources.files.cells.headings import NAMES
from ...sources.files.cells.intervals import to_seconds
from ...sources.files.options import DateOrder, DecimalMark, NegativeFees, Options, TradeKind

_Value = TypeVar("_Value")

SymbolFlag = Annotated[
    str | None, typer.Option("--symbol", help="The symbol of files that name none, like BTC/USDT.")
]
ZoneFlag = Annotated[
    str | None, typer.Option("--tz", help="The zone of times that name none. By default, UTC.")
]
IntervalFlag = Annotated[
    str | None, typer.Option("--interval", help="How long a bar is, if the rows do not show it.")
]
AgentFlag = Annotated[str | None, typer.Option("--agent", help="Whose fills a table holds.")]
NegativeFeesFlag = Annotated[
    NegativeFees | None, typer.Option("--negative-fees", help="What a fee below zero is.")
]
KindFlag = Annotated[
    TradeKind | None, typer.Option("--kind", help="Whether trades are your own or the market's.")
]
ColumnFlag = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=NAME", help="Name a column, like time=Filled."),
]
DatesFlag = Annotated[DateOrder | None, typer.Option("--dates", help="How to read 01/02/2024.")]
DecimalFlag = Annotated[
    DecimalMark | None, typer.Option("--decimal", help="The decimal mark, to read 1,234.")
]


def file_options(
    symbol: str | None,
    zone: str | None,
    interval: str | None,
    dates: DateOrder | None,
    decimal: DecimalMark | None,
    agent: str | None = None,
    negative_fees: NegativeFees | None = None,
    kind: TradeKind | None = None,
    columns: list[str] | None = None,
) -> Options:
    return Options(
        symbol=_flag("--symbol", symbol, _name),
        agent=_flag("--agent", agent, _name),
        zone=_flag("--tz", zone, to_zone),
        interval_s=_flag("--interval", interval, to_seconds),
        dates=dates,
        decimal=decimal,
        negative_fees=negative_fees,
        kind=kind,
        columns=tuple(map(_role_and_heading, columns or ())),
    )


def _role_and_heading(text: str) -> tuple[str, str]:
    role, _, heading = (part.strip() for part in text.partition("="))
    if role not in NAMES or not heading:
        raise BadInput(
            f"--column: write ROLE=NAME, like time=Filled. The roles are {', '.join(NAMES)}"
        )
    return role, heading


def _flag(flag: str, text: str | None, read: Callable[[str], _Value]) -> _Value | None:
    try:
        return None if text is None else read(text)
    except ValidationError as error:
        raise BadInput(f"{flag}: {describe(error).removeprefix('fields: ')}") from None
    except ValueError as error:
        raise BadInput(f"{flag}: {error}") from None


def _name(text: str) -> str:
    return TypeAdapter[str](Name).validate_python(text)
