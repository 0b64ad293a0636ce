"""A statement is what one clause or receipt says of one coin."""

from dataclasses import asdict, dataclass
from typing import Any

from .objects import NO_AMOUNT, Amount

Sense = tuple[str, str | None]  # a claim and its direction


@dataclass(frozen=True, slots=True)
class Statement:
    """The fields are a `Claim`'s. `about` is None for the post's author."""

    claim: str
    symbol: str
    amount: Amount = NO_AMOUNT
    about: str | None = None
    direction: str | None = None
    doubts: tuple[str, ...] = ()

    def as_fields(self) -> dict[str, Any]:
        named = {"claim": self.claim, "symbol": self.symbol, "about": self.about, "target": None}
        doubts = list(self.doubts) or None
        return {**named, **asdict(self.amount), "direction": self.direction, "doubts": doubts}


def trade_of(is_entry: bool, side: str | None) -> Sense:
    """Gives the claim and direction of an entry or exit. Closing a short is a purchase."""
    claim = "bought" if is_entry != (side == "short") else "sold"
    return claim, None if side else "either"
