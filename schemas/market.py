"""These facts bring prices, and move the desk's clock."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from .base import Fact
from .fields import Name, Price, Symbol


class Tick(Fact):
    """A trade or quote, or with `interval_s` a bar: its price is its close, its time its end."""

    kind = "tick"

    symbol: Symbol
    price: Price
    open: Price | None = None
    high: Price | None = None
    low: Price | None = None
    volume: Annotated[float, Field(ge=0, lt=1e36)] | None = None
    bid: Price | None = None
    ask: Price | None = None
    interval_s: Annotated[int, Field(gt=0, le=366 * 86_400)] | None = None
    venue: Name | None = None

    @model_validator(mode="after")
    def _range_is_upright(self) -> Self:
        if self.high is not None and self.low is not None and self.high < self.low:
            raise ValueError("high is below low")
        return self

    def identity(self) -> str:
        """A bar is known by its place in its series, whatever id it carries."""
        if self.interval_s is None:
            return super().identity()
        return f"{self.symbol}|{self.venue or ''}|{self.interval_s}|{self.time}"


class Heartbeat(Fact):
    """Moves the clock on a quiet desk."""

    kind = "heartbeat"
