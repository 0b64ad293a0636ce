"""Sets a desk's results with and without the veto, side by side."""

from collections.abc import Container
from typing import Literal, NamedTuple

from ..schemas.base import Record
from ..schemas.fields import Amount
from .results import Result, gain, result_of
from .runs import VETO, Run
from .wording import TextTable, counted, money, monies, number, percent

Unmeasured = Literal["blind", "no_result", "unjudged"]

WHY_UNMEASURED: dict[Unmeasured, str] = {
    "blind": "the veto had no bars from just before any entry, and so could judge none",
    "no_result": (
        "no refused entry has a result yet, since none was traded and no shadow has closed; "
        "a shadow needs the symbol's prices"
    ),
    "unjudged": "a refused signal never got the advisor's verdict, so the runs cannot be compared",
}
OBEYED = (
    "A bot's entries were dropped or made smaller as its limits say, and its exits with them. That "
    "is approximate: it keeps the bot's times and prices, and adds no trade that the bot might "
    "have made instead."
)


class Refusals(NamedTuple):
    """Counts a run's entries, those that a gate could not see, and those that it refused."""

    entries: int
    blind: int
    refused: int
    with_result: int

    def unmeasured(self, is_comparable: bool, has_changed: bool) -> Unmeasured | None:
        """Says why the gate's effect is unknown, given whether any P&L `has_changed` without it."""
        if not is_comparable:
            return "unjudged"
        if self.refused:
            return None if self.with_result or has_changed else "no_result"
        return "blind" if self.blind >= self.entries > 0 else None


def refusals_by(gates: Container[str | None], run: Run, without: Run) -> Refusals:
    """Leaves out what these gates refuse in the other run too, such as an owner's halt."""
    refused = {
        signal
        for signal in run.decisions
        if run.gate_against(signal) in gates and without.gate_against(signal) not in gates
    }
    return Refusals(
        entries=sum(decision.entry for decision in run.decisions.values()),
        blind=len(run.blind),
        refused=len(refused),
        with_result=len(refused.intersection(trade.signal for trade in run.outcomes)),
    )


class Summary(Record):
    """The runs are not `comparable` if signals that the veto stopped now lack verdicts.

    `unmeasured` says why the veto's effect is unknown. `veto_gain` is then null, but for a blind
    veto, which changed nothing.
    """

    with_veto: Result
    without_veto: Result
    veto_gain: dict[str, Amount | None]
    comparable: bool
    unmeasured: Unmeasured | None = None


def summarize(actual: Run, unvetoed: Run) -> Summary:
    with_it, without_it = result_of(actual, actual), result_of(unvetoed, actual)
    gained, comparable = gain(with_it, without_it), unvetoed.unjudged <= actual.unjudged
    unmeasured = refusals_by([VETO], actual, unvetoed).unmeasured(comparable, any(gained.values()))
    return Summary(
        with_veto=with_it,
        without_veto=without_it,
        veto_gain=gained if unmeasured in (None, "blind") else dict.fromkeys(gained),
        comparable=comparable,
        unmeasured=unmeasured,
    )


def columns_of(summary: Summary) -> dict[str, Result]:
    return {"With the veto": summary.with_veto, "Without": summary.without_veto}


def results_table(columns: dict[str, Result]) -> TextTable:
    results = list(columns.values())
    rows = []
    for currency in sorted({currency for result in results for currency in result.currencies}):
        unit = f" ({currency})" if currency else ""
        figures = [result.performance(currency) for result in results]
        rows += [
            [f"Closed trades{unit}", *(f"{each.trades:,}" for each in figures)],
            [f"Net P&L{unit}", *(number(each.net_pnl, "+") for each in figures)],
            [f"Win rate{unit}", *(percent(each.win_rate) for each in figures)],
            [f"Drawdown{unit}", *(number(each.max_drawdown) for each in figures)],
        ]
    rows.append(["Entry signals", *(f"{result.signals:,}" for result in results)])
    for gate in dict.fromkeys(gate for result in results for gate in result.refused):
        rows.append([f"Refused by {gate}", *(_refusals(result, gate) for result in results)])
    if any(result.cut for result in results):
        rows.append(["Cut by a limit", *(f"{result.cut:,}" for result in results)])
    return TextTable(["", *columns], rows)


def _refusals(result: Result, gate: str) -> str:
    refused = result.refused.get(gate)
    return f"{refused:,} ({percent(refused / result.signals)})" if refused else "0"


def forgone_table(result: Result) -> TextTable:
    return TextTable(
        ["Refused by", "Trades", "Losses avoided", "Wins missed", "They would have made"],
        [
            [
                each.gate,
                f"{each.trades:,}",
                f"{number(each.losses_avoided)} ({each.losses:,})",
                f"{number(each.wins_missed)} ({each.wins:,})",
                money(each.net_pnl, each.currency),
            ]
            for each in result.forgone
        ],
    )


def gain_text(summary: Summary) -> str:
    if summary.unmeasured:
        return f"The veto's effect was not measured: {WHY_UNMEASURED[summary.unmeasured]}."
    gains = gain(summary.with_veto, summary.without_veto)
    text = f"The veto changed the P&L of closed trades by {monies(gains)}."
    unvetoed = summary.without_veto.performance
    if any(unvetoed(name).net_pnl < 0 < gained for name, gained in gains.items()):
        text += " Without it they lose, so refusing trades at random would gain too."
    return text


def caveats(columns: dict[str, Result]) -> list[str]:
    """Lists what a reader must know before trusting these figures."""
    said = []
    first = next(iter(columns.values()))
    if first.blind:
        said.append(
            f"The veto could not judge {first.blind:,} of {counted(first.signals, 'entry signal')}"
            ": it had too few bars from just before them. Give bars and trades in one command."
        )
    if any(result.obeyed for result in columns.values()):
        said.append(OBEYED)
    for title, result in columns.items():
        if estimated := sum(each.estimated for each in result.currencies.values()):
            said.append(
                f"{title}: {counted(estimated, 'trade')} that a bot never made "
                "estimated from shadows, which use the policy's exits and not the bot's."
            )
        if result.unjudged:
            said.append(
                f"{title}: {counted(result.unjudged, 'signal')} unjudged. The advisor has no "
                "verdict on record for them, so they were not traded."
            )
    return said
