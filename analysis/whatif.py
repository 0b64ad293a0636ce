"""The same facts under other policies: which decisions change, and what that does to P&L."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import product
from math import prod

from ..schemas.base import Record
from ..schemas.errors import BadInput
from ..schemas.fields import Amount, Micros
from ..schemas.policy import Policy, Setting
from .cores import Advance, on_all_cores, unwatched
from .results import Result, gain, result_of
from .runs import Ruling, Run, refold
from .spool import Spool
from .wording import Table, moment, money, monies, number, spelled_policy

MAX_POLICIES = 64
PICKING_WARNING = (
    "the best of several values, picked on the history that ranked them, owes part of its lead to "
    "luck; check it on a period that played no part in the choice"
)


class Answer(Record):
    allowed: bool
    reason: str
    size: Amount | None
    summary: str


class Change(Record):
    """A signal that both runs saw and answered differently, with its trade's result if known."""

    signal: str
    time: Micros
    agent: str
    symbol: str
    side: str
    before: Answer
    after: Answer
    pnl: Amount | None
    currency: str | None


class Variant(Record):
    """Paper agents take another path once an answer differs: some signals are new, some gone."""

    set: dict[str, Setting]
    result: Result
    pnl_change: dict[str, Amount]
    changed: list[Change]
    new_signals: int
    vanished_signals: int


class WhatIf(Record):
    actual: Result
    variants: list[Variant]


def policies_of(choices: Mapping[str, Sequence[Setting]]) -> list[dict[str, Setting]]:
    """Every combination of the values given for each key. One bad value refuses them all."""
    count = prod(map(len, choices.values()))
    if count > MAX_POLICIES:
        raise BadInput(
            f"these values make {count:,} policies, and one what-if may try {MAX_POLICIES}; "
            "give fewer"
        )
    policies = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    for pinned in policies:
        Policy().changed(pinned)
    return policies


def what_if(
    facts: Spool, policies: Sequence[dict[str, Setting]], advance: Advance = unwatched
) -> WhatIf:
    with closing(on_all_cores(partial(refold, facts), [{}, *policies], advance)) as runs:
        actual = next(runs)
        result = result_of(actual, actual)
        variants = [
            _variant(pinned, run, actual, result)
            for run, pinned in zip(runs, policies, strict=True)
        ]
    return WhatIf(actual=result, variants=variants)


def _variant(pinned: dict[str, Setting], run: Run, actual: Run, before: Result) -> Variant:
    result = result_of(run, actual)
    return Variant(
        set=pinned,
        result=result,
        pnl_change=gain(result, before),
        changed=_changes(run, actual),
        new_signals=len(run.rulings.keys() - actual.rulings.keys()),
        vanished_signals=len(actual.rulings.keys() - run.rulings.keys()),
    )


def _changes(run: Run, actual: Run) -> list[Change]:
    # A real trade says more than a shadow, so it comes last and wins.
    known = sorted(run.outcomes + actual.outcomes, key=lambda trade: not trade.shadow)
    trades = {trade.signal: trade for trade in known}
    changes = []
    for signal, before in actual.rulings.items():
        after = run.rulings.get(signal)
        if after is None or not _differ(before, after, signal in run.paper_signals):
            continue
        trade = trades.get(signal)
        changes.append(
            Change(
                signal=signal,
                time=before.time,
                agent=before.agent,
                symbol=before.symbol,
                side=before.side,
                before=_answer(before),
                after=_answer(after),
                pnl=trade.pnl if trade else None,
                currency=trade.currency if trade else None,
            )
        )
    return changes


def _differ(before: Ruling, after: Ruling, on_paper: bool) -> bool:
    # A paper agent asks for another size once its cash differs: that is no other answer.
    resized = before.size != after.size and not on_paper
    return resized or (before.reason, before.refused_by) != (after.reason, after.refused_by)


def _answer(ruling: Ruling) -> Answer:
    return Answer(
        allowed=ruling.allowed, reason=ruling.reason, size=ruling.size, summary=ruling.summary
    )


def changes_table(changes: Sequence[Change]) -> Table:
    return Table(
        ["Time (UTC)", "Signal", "Trade", "Was", "Would be", "Its P&L"],
        [
            [
                moment(change.time),
                change.signal,
                f"{change.agent} {change.side} {change.symbol}",
                _in_brief(change.before, change.after),
                _in_brief(change.after, change.before),
                "-" if change.pnl is None else money(change.pnl, change.currency or ""),
            ]
            for change in changes
        ],
        labels=5,
    )


def _in_brief(answer: Answer, other: Answer) -> str:
    if answer.reason == other.reason and answer.size is not None:
        return f"size {number(answer.size)}"
    return answer.reason


def variants_table(outcome: WhatIf) -> Table:
    def row(title: str, result: Result, changed: str, pnl_change: str) -> list[str]:
        figures = result.currencies
        return [
            title,
            f"{sum(result.refused.values()):,}",
            changed,
            f"{sum(each.trades for each in figures.values()):,}",
            monies({currency: each.net_pnl for currency, each in figures.items()}),
            pnl_change,
        ]

    return Table(
        ["Policy", "Refused", "Decisions changed", "Closed trades", "Net P&L", "Change"],
        [row("as it is", outcome.actual, "", "")]
        + [
            row(
                spelled_policy(each.set),
                each.result,
                f"{len(each.changed):,}",
                monies(each.pnl_change),
            )
            for each in outcome.variants
        ],
    )
