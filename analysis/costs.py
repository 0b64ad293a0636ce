"""Sets fees and funding against what the trades made before them."""

from decimal import Decimal, localcontext

from ..schemas.amounts import EXACT, ZERO
from ..schemas.base import Record
from ..schemas.fields import Amount
from .results import net_pnl
from .runs import ClosedTrade


class Costs(Record):
    """`gross_pnl` less `fees` plus `funding` is `net_pnl`. `unmeasured` says why a figure is null.

    The fee rates are shares of `turnover`, the value of all entries and exits. `unpriced_fees`
    were paid in assets that had no price, and are in no other figure.
    """

    currency: str
    gross_pnl: Amount
    fees: Amount
    funding: Amount
    net_pnl: Amount
    turnover: Amount | None
    share_of_gross: float | None
    fee_rate: float | None
    break_even_fee_rate: float | None
    unpriced_fees: dict[str, Amount]
    unmeasured: dict[str, str]


def costs_of(currency: str, trades: list[ClosedTrade]) -> Costs:
    with localcontext(EXACT):
        net = net_pnl(trades)
        fees = sum((trade.fees for trade in trades), ZERO)
        funding = sum((trade.funding for trade in trades), ZERO)
        turnovers = [trade.turnover for trade in trades]
        turnover = sum(turnovers, ZERO) if all(turnovers) else None
        unpriced: dict[str, Decimal] = {}
        for asset, fee in (each for trade in trades for each in trade.unpriced_fees.items()):
            unpriced[asset] = unpriced.get(asset, ZERO) + fee
        before_fees = net + fees
        gross = before_fees - funding
    unmeasured = {}
    if gross <= 0:
        unmeasured["share_of_gross"] = "there is no gross profit"
    if before_fees < 0:
        unmeasured["break_even_fee_rate"] = "the trades lose even with no fee"
    if not turnover:
        lacking = ("turnover", "fee_rate", "break_even_fee_rate")
        unmeasured |= dict.fromkeys(lacking, "not every trade has prices")
    return Costs(
        currency=currency,
        gross_pnl=gross,
        fees=fees,
        funding=funding,
        net_pnl=net,
        turnover=turnover,
        share_of_gross=float((fees - funding) / gross) if gross > 0 else None,
        fee_rate=float(fees / turnover) if turnover else None,
        break_even_fee_rate=float(before_fees / turnover)
        if turnover and before_fees >= 0
        else None,
        unpriced_fees=unpriced,
        unmeasured=unmeasured,
    )
