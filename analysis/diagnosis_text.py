"""Puts a diagnosis into sentences and tables, for the page and the terminal alike."""

import re
import shlex
from decimal import Decimal
from typing import NamedTuple
from zlib import crc32

from ..schemas.amounts import EXACT
from ..schemas.buckets import UNKNOWN
from ..schemas.times import DAY, HOUR, MINUTE
from .breakdowns import DIMENSIONS, Breakdown
from .costs import Costs
from .edge import CONVINCING_BETS, Edge
from .excursions import Excursions
from .holdout import (
    AMPLE_BETS_EACH_HALF,
    MIN_BETS_EACH_HALF,
    MIN_EACH_HALF,
    Figures,
    Finding,
    Split,
)
from .wording import TextTable, counted, moment, money, monies, number, percent

_COSTLIEST = 4
_RULE_NAME_CHARS = 24


class Statistic(NamedTuple):
    """The `value` of one that could not be measured is a dash, and its `note` says why."""

    name: str
    value: str
    note: str


def luck_text(edge: Edge) -> str:
    """Says in one sentence what the trades made, and whether luck could explain it."""
    verb, result = ("lost", "loss") if edge.net_pnl < 0 else ("made", "profit")
    start = f"{counted(edge.trades, 'trade')} {verb} {_size(edge.net_pnl, edge.currency)}"
    if edge.p_value is None:
        return f"{start}, and luck cannot be ruled out: {edge.unmeasured['p_value']}."
    if (bets := round(edge.bets)) < CONVINCING_BETS:
        overlap = f"they overlap, and count as only about {counted(bets, 'separate bet')}"
        why = overlap if edge.trades >= CONVINCING_BETS else "they are too few to tell"
        return f"{start}, and luck could explain that: {why}."
    how_often = "under 0.1%" if edge.p_value < 0.001 else f"about {100 * edge.p_value:.2g}%"
    how_often = "almost all" if edge.p_value >= 0.95 else how_often
    odds = f"with no edge either way, a result this far from zero comes {how_often} of the time"
    if edge.luck_could_explain:
        return f"{start}, and luck could explain that: {odds}."
    return f"{start}, and luck alone is unlikely to explain that {result}: {odds}."


def statistics(edge: Edge) -> list[Statistic]:
    def ratio(name: str, field: str, note: str) -> Statistic:
        value = getattr(edge, field)
        if value is None:
            return Statistic(name, "-", edge.unmeasured[field])
        return Statistic(name, f"{value:,.2f}", note)

    if edge.expectancy_interval:
        interval = "95% interval " + " to ".join(number(e, "+") for e in edge.expectancy_interval)
    else:
        interval = f"no interval: {edge.unmeasured['expectancy_interval']}"
    even = edge.trades - edge.wins - edge.losses
    counts = f"{edge.wins:,} won, {edge.losses:,} lost" + (f", {even:,} even" if even else "")
    win, loss = (number(mean or 0) for mean in (edge.mean_win, edge.mean_loss))
    return [
        Statistic("Net P&L", money(edge.net_pnl, edge.currency), "after fees and funding"),
        Statistic("Expectancy", f"{number(edge.expectancy, '+')} a trade", interval),
        Statistic("Win rate", percent(edge.wins / edge.trades), counts),
        ratio("Profit factor", "profit_factor", "all wins over all losses"),
        ratio("Payoff", "payoff", f"mean win {win} over mean loss {loss}"),
        ratio("Sharpe", "sharpe", "of daily P&L, for a year"),
        *_drawdown(edge),
    ]


def _drawdown(edge: Edge) -> list[Statistic]:
    fall = edge.drawdown
    if fall is None:
        why = edge.unmeasured["drawdown"]
        return [Statistic("Drawdown", "-", why), Statistic("Its length", "-", why)]
    peak, trough = moment(fall.peak_at)[:10], moment(fall.trough_at)[:10]
    end = f"recovered on {moment(fall.recovered_at)[:10]}" if fall.recovered_at else "not recovered"
    return [
        Statistic("Drawdown", money(fall.depth, edge.currency, ""), f"{peak} to {trough}"),
        Statistic("Its length", _duration(fall.days * DAY), end),
    ]


def _duration(micros: float) -> str:
    if micros >= 2 * DAY:
        return f"{micros / DAY:,.1f} days"
    return f"{micros / HOUR:.1f} hours" if micros >= HOUR else f"{micros / MINUTE:.1f} minutes"


def _rate(rate: float) -> str:
    return f"{rate:.3%}" if abs(rate) >= 1e-4 or not rate else f"{rate:.5%}"


def costs_text(costs: Costs) -> str:
    """Says what costs took, and at which fee the trades would break even."""
    paid = EXACT.subtract(costs.fees, costs.funding)
    amount, gross = _size(paid, costs.currency), _size(costs.gross_pnl, costs.currency)
    what = "Fees and funding" if costs.funding else "Fees"
    result = f"a gross {'loss' if costs.gross_pnl < 0 else 'profit'} of {gross}"
    if not costs.fees and not costs.funding:
        text = f"No fee or funding is counted against {result}."
    elif paid < 0:
        text = f"{what} brought in {amount}, beside {result}."
    elif costs.share_of_gross is None:
        text = f"{what} took {amount}, on top of {result}."
    else:
        text = f"{what} took {amount}, which is {costs.share_of_gross:.1%} of {result}."
    if costs.unpriced_fees:
        fees = ", ".join(money(fee, asset, "") for asset, fee in costs.unpriced_fees.items())
        text += f" Fees of {fees} had no price, so every figure here leaves them out."
    if costs.break_even_fee_rate is None or costs.fee_rate is None:
        return f"{text} There is no break-even fee: {costs.unmeasured['break_even_fee_rate']}."
    return (
        f"{text} The trades break even at a fee of {_rate(costs.break_even_fee_rate)} on each "
        f"fill, and paid {_rate(costs.fee_rate)}."
    )


def costliest(edge: Edge, rows: list[Breakdown]) -> list[Breakdown]:
    """Picks losing groups, one a dimension, and gives the largest loss first.

    It picks by how far they fell short of average trades. By loss alone, a losing bot's largest
    groups would always win.
    """
    losing = [
        row
        for row in rows
        if row.currency == edge.currency
        and row.pnl < 0
        and row.trades < edge.trades
        and row.value != UNKNOWN.label
        and float(row.pnl) < row.trades * edge.expectancy
    ]
    worst: dict[str, Breakdown] = {}
    for row in sorted(losing, key=lambda row: float(row.pnl) - row.trades * edge.expectancy):
        worst.setdefault(row.by, row)
    return sorted(list(worst.values())[:_COSTLIEST], key=lambda row: row.pnl)


def costliest_text(edge: Edge, rows: list[Breakdown]) -> str:
    if not rows:
        return f"No group of the {edge.currency} trades both lost and did worse than the rest."
    row = rows[0]
    return (
        f"The costliest group is “{row.value}”, by {row.by.replace('_', ' ')}: "
        f"its {counted(row.trades, 'trade')} lost {_size(row.pnl, row.currency)}."
    )


def _size(amount: Decimal, currency: str) -> str:
    return money(amount.copy_abs(), currency, "")


def costliest_table(rows: list[Breakdown]) -> TextTable:
    return TextTable(
        ["By", "Group", "Trades", "Won", "P&L"],
        [
            [
                DIMENSIONS[row.by],
                row.value,
                f"{row.trades:,}",
                percent(row.wins / row.trades),
                money(row.pnl, row.currency),
            ]
            for row in rows
        ],
        labels=2,
    )


def excursions_text(group: Excursions) -> str:
    return (
        f"Half of the {group.of} ran {group.median_best_pct:.2f}% or more in their favour, and one "
        f"in ten {group.far_best_pct:.2f}%. Half went {abs(group.median_worst_pct):.2f}% or more "
        f"against, and one in ten {abs(group.far_worst_pct):.2f}%."
    )


def findings_text(findings: list[Finding], split: Split) -> str:
    if split.too_few and min(split.earlier, split.later) >= MIN_EACH_HALF:
        return (
            "There are too few trades to tell, since so many were open together: the earlier or "
            f"the later half counts as fewer than {MIN_BETS_EACH_HALF} separate bets."
        )
    if split.too_few:
        return (
            f"There are too few trades to tell: the search needs {MIN_EACH_HALF} earlier and "
            f"{MIN_EACH_HALF} later ones that do not overlap, and has {split.earlier:,} and "
            f"{split.later:,}."
        )
    if confirmed := sum(finding.confirmed for finding in findings):
        return (
            f"{counted(confirmed, 'condition')} lost on the earlier trades, and again on the later "
            "ones by more than luck would explain."
        )
    if split.low_power:
        return (
            "Nothing is confirmed, but the search has little power here: half of the trades count "
            f"as only about {split.bets:,} separate bets, and with under {AMPLE_BETS_EACH_HALF} it "
            "often misses a real loss."
        )
    if findings:
        return (
            f"Nothing holds: {counted(len(findings), 'condition')} looked bad on the earlier "
            "trades, and the later ones confirmed none."
        )
    return "Nothing holds: no condition known at entry lost and stood out on the earlier trades."


def finding_text(finding: Finding) -> str:
    later = finding.out_of_sample
    start = f"Its {counted(later.trades, 'later trade')} came to {monies(later.pnl)}"
    if later.mean_return_pct is None:
        return f"{start} (p {_p_value(finding.p_value)})."
    return (
        f"{start}: {_return(later.mean_return_pct)} a trade, against "
        f"{_return(later.others_mean_return_pct)} for the others (p {_p_value(finding.p_value)})."
    )


def halves_table(finding: Finding) -> TextTable:
    def row(name: str, half: Figures) -> list[str]:
        means = map(_return, (half.mean_return_pct, half.others_mean_return_pct))
        return [name, f"{half.trades:,}", monies(half.pnl), *means]

    return TextTable(
        ["", "Trades", "P&L", "Mean return", "Others'"],
        [row("Earlier", finding.in_sample), row("Later", finding.out_of_sample)],
    )


def unconfirmed_table(findings: list[Finding]) -> TextTable:
    def half(figures: Figures) -> str:
        return f"{monies(figures.pnl)} in {figures.trades:,}" if figures.trades else "no trade"

    return TextTable(
        ["Condition", "Earlier trades", "Later trades", "p"],
        [
            [each.when, half(each.in_sample), half(each.out_of_sample), _p_value(each.p_value)]
            for each in findings
            if not each.confirmed
        ],
    )


def _return(mean_pct: float | None) -> str:
    return "-" if mean_pct is None else f"{mean_pct:+.2f}%"


def _p_value(p_value: float | None) -> str:
    if p_value is None:
        return "too few"
    return "under 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def adoption(finding: Finding) -> str:
    """Gives the arguments of `hotstove` that make a finding a rule, quoted for a POSIX shell."""
    words = "_".join(re.findall(r"[a-z0-9]+", finding.when.lower()))[:_RULE_NAME_CHARS].strip("_")
    # Two conditions may differ only in a sign, and one's rule must not replace the other's.
    key = f"rules.{words}_{crc32(finding.when.encode()) % 2**16:04x}"
    return shlex.join(
        ["policy", "--set", f"{key}.when={finding.when}", "--set", f"{key}.mode=audited"]
    )
