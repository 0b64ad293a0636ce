"""These functions spell numbers and quote others' text for the fold's sentences."""

import json
import re
from collections.abc import Mapping
from decimal import ROUND_DOWN, ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from itertools import islice

from ...schemas.amounts import EXACT, exact, plain
from ...schemas.fields import Side
from ...schemas.symbols import UNKNOWN_QUOTE
from ...schemas.times import SECOND, to_iso

_SHORT = Context(prec=8)
_LISTED_CURRENCIES = 10
_BREAKS = re.compile(r"[\x00-\x20\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")
INSTINCT_TAG = re.compile(r"\[INSTINCT: ?(\w{1,64}) ?\]", re.ASCII | re.IGNORECASE)
_TAG_START = re.compile(r"INSTINCT\s*:", re.ASCII | re.IGNORECASE)

TRADED: dict[Side, str] = {"buy": "bought", "sell": "sold"}


def number(value: Decimal | float) -> str:
    """Spells a number in eight digits at most, with no exponent."""
    return plain(_SHORT.plus(value if isinstance(value, Decimal) else exact(value)))


def money(amount: Decimal, currency: str = UNKNOWN_QUOTE, *, down: bool = False) -> str:
    """Rounds to cents, or below 1 to four digits. Room goes `down`, so that what is read fits."""
    step = Decimal(1).scaleb(amount.adjusted() - 3 if -1 < amount < 1 else -2)
    spelled = plain(amount.quantize(step, ROUND_DOWN if down else ROUND_HALF_UP, EXACT))
    return spelled if currency == UNKNOWN_QUOTE else f"{spelled} {currency}"


def listed(sums: Mapping[str, Decimal]) -> dict[str, Decimal]:
    """Keeps the first currencies, so that an event or a sentence stays short."""
    return dict(islice(sums.items(), _LISTED_CURRENCIES))


def monies(sums: Mapping[str, Decimal]) -> str:
    """Spells each currency's amount by itself, since they are never summed."""
    parts = [money(amount, currency) for currency, amount in listed(sums).items()]
    more = len(sums) - len(parts)
    return " and ".join(parts + [f"{more} more currencies"] * (more > 0))


@lru_cache(maxsize=16)
def moment(micros: int) -> str:
    return to_iso(micros - micros % SECOND)


def clock_is_ahead(clock: int, present: int) -> str:
    return (
        f"the desk's clock is ahead: it stands at {moment(clock)}, and it is {moment(present)}. "
        "So every new fact counts as late, no timer fires, and gates that need fresh data abstain. "
        'To take the clock back, run `hotstove void --ahead --reason "the clock was ahead"`'
    )


def one_line(text: str | None, limit: int = 300) -> str:
    line = _BREAKS.sub(" ", (text or "")[: 4 * limit]).strip(" ")
    return line if len(line) <= limit else line[: limit - 1] + "…"


def defused(text: str) -> str:
    """Puts others' text on one line, and leaves no instinct tag in it for a model to copy."""
    return _TAG_START.sub("instinct ", one_line(text, 2000))


def quoted(text: str) -> str:
    """Quotes others' text as one JSON string, which nothing in it can close."""
    return json.dumps(defused(text), ensure_ascii=False)
