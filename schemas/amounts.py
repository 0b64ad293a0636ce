"""Quantities and money are exact decimals with 18 places, as on the finest chains."""

from decimal import ROUND_HALF_EVEN, Context, Decimal

PLACES = 18
PRECISION = 76
ZERO = Decimal(0)

# Wide enough that the product of any two amounts is exact.
EXACT = Context(prec=2 * PRECISION, rounding=ROUND_HALF_EVEN)
_STEP = Decimal(1).scaleb(-PLACES)


def rounded(value: Decimal) -> Decimal:
    return EXACT.quantize(value, _STEP)


def plain(value: Decimal) -> str:
    """Gives the shortest spelling without an exponent."""
    return format(value.normalize(EXACT), "f") if value else "0"


def canonical(value: Decimal) -> Decimal:
    """Gives the one representation of an amount, so that equal amounts print alike."""
    # Adding zero turns 1E+2 into 100, and -0 into 0.
    return EXACT.add(EXACT.normalize(EXACT.quantize(value, _STEP)), ZERO)


def exact(price: float) -> Decimal:
    """Gives the decimal that a double was written as: 0.1 is one tenth."""
    return Decimal(repr(price))
