"""Event models are made of these field types."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    StringConstraints,
    WithJsonSchema,
)

from . import amounts, limits, times
from .addresses import normal_address, normal_coin
from .symbols import normal_symbol

_ROUNDS_TO_1E18 = Decimal("999999999999999999.9999999999999999995")


@dataclass(frozen=True)
class Timestamp:
    """Marks an integer as UTC microseconds, for Avro and SQL."""


def _micros(value: Any) -> Any:
    if type(value) is int:
        return value
    if isinstance(value, str):
        return times.from_iso(value)
    return times.from_datetime(value) if isinstance(value, datetime) else value


def _given(value: Decimal) -> Decimal:
    if value.copy_abs() >= _ROUNDS_TO_1E18:
        raise ValueError("an amount must be smaller than 1e18")
    kept = amounts.canonical(value)
    if value and not kept:
        raise ValueError("an amount must be zero or at least 1e-18")
    return kept


def _regime(vector: list[float]) -> list[float]:
    if not any(vector):
        raise ValueError("a regime needs at least one number that is not zero")
    return vector


_AS_TEXT = PlainSerializer(amounts.plain, return_type=str, when_used="json")

Micros = Annotated[
    int,
    Field(strict=True, ge=0, le=times.LATEST),
    BeforeValidator(_micros),
    PlainSerializer(times.to_iso, return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
    Timestamp(),
]
Name = Annotated[
    str,
    StringConstraints(
        min_length=1, max_length=limits.NAME_CHARS, pattern=r"^[^\x00-\x1f\x7f-\x9f]+$"
    ),
]
Symbol = Annotated[Name, AfterValidator(normal_symbol)]
Asset = Annotated[Name, AfterValidator(normal_coin)]
Address = Annotated[Name, AfterValidator(normal_address)]
Side = Literal["buy", "sell"]
PositionSide = Literal["long", "short"]
# An empty list is none, so that a fact is the same however it leaves its tags out.
Tags = Annotated[
    Annotated[list[Name], Field(max_length=limits.TAGS)] | None,
    AfterValidator(lambda tags: tags or None),
]

Number = Annotated[float, Field(allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
Confidence = Annotated[float, Field(ge=0, le=100)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
Leverage = Annotated[float, Field(gt=0, le=10_000)]
Price = Annotated[float, Field(ge=1e-18, lt=1e18)]
Regime = Annotated[
    list[Number], Field(min_length=1, max_length=limits.REGIME_LENGTH), AfterValidator(_regime)
]

# An amount that the fold worked out, and the amounts that a fact may state.
Amount = Annotated[Decimal, AfterValidator(amounts.canonical), _AS_TEXT]
Signed = Annotated[Decimal, AfterValidator(_given), _AS_TEXT]
Positive = Annotated[Decimal, Field(gt=0), AfterValidator(_given), _AS_TEXT]
NotNegative = Annotated[Decimal, Field(ge=0), AfterValidator(_given), _AS_TEXT]
