"""These facts say what a symbol's quantities and prices mean."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from . import limits
from .base import Fact
from .fields import Name, Positive, Symbol


class Instrument(Fact):
    """One unit of quantity holds `multiplier` of the base asset, or of the quote if `inverse`.

    Prices are in `currency`, quantities go in steps of `lot`, and `aliases` are its other symbols.
    What is left out is as the symbol's spelling says. With an `agent`, it holds for that agent's
    books alone, and only while the desk has no instrument of its own for the symbol.
    """

    kind = "instrument"

    symbol: Symbol
    multiplier: Positive | None = None
    inverse: bool | None = None
    currency: Name | None = None
    lot: Positive | None = None
    aliases: Annotated[list[Symbol], Field(max_length=limits.TAGS)] = []
    agent: Name | None = None

    @model_validator(mode="after")
    def _names_no_alias_for_one_agent(self) -> Self:
        if self.agent is not None and self.aliases:
            raise ValueError("aliases hold for the whole desk, so an agent's instrument has none")
        return self


class Split(Fact):
    """Each unit of the symbol becomes `ratio` units, so a 4-for-1 split has the ratio 4."""

    kind = "split"

    symbol: Symbol
    ratio: Positive
