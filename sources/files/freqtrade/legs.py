"""Holds what a backtest's result and the live database share: a trade's plan and its legs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Context, Decimal, localcontext
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from ....schemas import limits
from ....schemas.amounts import EXACT, PLACES, ZERO, canonical
from ....schemas.jsonl import describe
from ..summary import BadLine

_PRICE_DIGITS = Context(prec=12)
_REASONS = {"roi": "take_profit", "stoploss_on_exchange": "stop_loss"}
Amount = Annotated[Decimal, Field(gt=Decimal("1e-18"), lt=10**18)]
Money = Annotated[Decimal, Field(gt=-(10**18), lt=10**18)]


class TradePlan(BaseModel):
    """Holds what a backtest's result and the live database both say of a trade."""

    pair: str
    amount: Amount
    open_date: datetime
    open_rate: Amount
    is_short: bool = False
    funding_fees: Money | None = None
    enter_tag: str | None = Field(None, validation_alias=AliasChoices("enter_tag", "buy_tag"))
    exit_reason: str | None = Field(
        None, validation_alias=AliasChoices("exit_reason", "sell_reason")
    )
    leverage: float | None = None
    initial_stop_loss_abs: float | None = Field(
        None, validation_alias=AliasChoices("initial_stop_loss_abs", "initial_stop_loss")
    )


@dataclass
class Leg:
    time: int
    is_entry: bool
    quantity: Decimal
    price: Decimal
    tag: str | None = None
    closes: bool | None = None
    order: str | None = None


@contextmanager
def of_trade(number: int) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise BadLine(number, describe(error)) from None
    except ValueError as error:
        raise BadLine(number, error) from None


def drop_float_noise(legs: list[Leg], *, ends_flat: bool = True) -> None:
    """Keeps each quantity times price within the ledger's places, and ends the trade flat."""
    for leg in legs:
        leg.price = canonical(_PRICE_DIGITS.plus(leg.price))
    places = PLACES + min(int(leg.price.as_tuple().exponent) for leg in legs)
    for leg in legs:
        leg.quantity = leg.quantity.quantize(Decimal(1).scaleb(-places), context=EXACT)
    with localcontext(EXACT):
        held = sum((leg.quantity if leg.is_entry else -leg.quantity for leg in legs[:-1]), ZERO)
    if ends_flat:
        legs[-1].quantity = held


def notes_of(trade: TradePlan, leg: Leg, is_first: bool) -> dict[str, Any]:
    """An order's tag is the entry's tag or the exit's reason, and may be any text."""
    printable = "".join(char if char.isprintable() else " " for char in leg.tag or "")
    word = printable.strip()[: limits.NAME_CHARS] or None
    if not leg.is_entry:
        return {"closes": leg.closes, "reason": word and _REASONS.get(word, word)}
    stop = trade.initial_stop_loss_abs or 0  # a stoploss of -100% or more has no price
    plan = {"leverage": trade.leverage or None, "stop_loss": stop if stop > 0 else None}
    return {"tags": word and [word], **(plan if is_first else {})}
