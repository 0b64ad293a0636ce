"""Works out the size of a contract from a column that states it, or from a row's total."""

from decimal import Context, Decimal

from ...schemas.amounts import plain
from ...schemas.contracts import spelled_terms
from ...schemas.instruments import Instrument
from ...schemas.symbols import UNKNOWN_QUOTE
from .summary import FileSummary

_LOOSE = Decimal("0.02")  # A total may hold a spread.
_TIGHT = Decimal("0.0005")
_ROUND_DIGITS = {(1,), (2,), (2, 5), (4,), (5,), (1, 2, 5), (6, 2, 5), (3, 7, 5), (4, 2)}


class Multipliers:
    """A symbol's first row settles its multiplier, and the later ones must agree with it."""

    def __init__(self, summary: FileSummary) -> None:
        self._summary = summary
        self.known: dict[str, Decimal] = {}

    def fits(self, symbol: str, worth: Decimal, total: Decimal, fee: Decimal) -> bool:
        known = self.known.get(symbol, 1)
        sizes = (known,) if known != 1 else (1, spelled_terms(symbol).multiplier or 1)
        return any(_is_near(worth * size, total, _LOOSE, abs(fee)) for size in sizes)

    def infer(self, symbol: str, worth: Decimal, total: Decimal, fee: Decimal) -> Decimal | None:
        """Finds the round number of times that the total holds quantity times price."""
        if not worth or spelled_terms(symbol).inverse or self.fits(symbol, worth, total, fee):
            return None
        for gross in (abs(total), abs(total) - abs(fee), abs(total) + abs(fee)):
            size = Context(prec=3).divide(gross, worth).normalize()
            is_round = size > 0 and size.as_tuple().digits in _ROUND_DIGITS
            if is_round and _is_near(worth * size, gross, _TIGHT, Decimal(0)):
                size = Decimal(plain(size))
                self._summary.warn(
                    f"a total of {size} times quantity times price is taken for that multiplier"
                )
                return size
        return None

    def instrument(
        self, time: int, symbol: str, size: Decimal | None, currency: str, fee_asset: str | None
    ) -> Instrument | None:
        """Settles a symbol, and gives its instrument if its spelling and fees do not tell it."""
        terms = spelled_terms(symbol)
        self.known[symbol] = size or Decimal(1)
        currency = currency if terms.quote == UNKNOWN_QUOTE else ""
        if size in (None, terms.multiplier) and (
            currency in ("", fee_asset) or not terms.multiplier
        ):
            return None
        return Instrument(time=time, symbol=symbol, multiplier=size, currency=currency or None)


def _is_near(worth: Decimal, total: Decimal, share: Decimal, fee: Decimal) -> bool:
    rounding = Decimal(1).scaleb(min(int(total.as_tuple().exponent), 0))
    return abs(abs(total) - worth) <= worth * share + fee + rounding
