"""Folds the same facts under other policies, and finds which decisions and what P&L change."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import product
from math import prod

from ..processors.core.policies import check_rule_keys
from ..schemas.base import Record
from ..schemas.errors import BadInput
from ..schemas.fields import Amount, Micros
from ..schemas.policy import Policy, PolicyChange, Setting, rule_of
from ..schemas.times import LATEST
from .cores import OnSteps, on_all_cores, unwatched
from .results import Result, gain, result_of
from .runs import DecisionRow, Run, refold
from .spool import Facts, Spool
from .wording import TextTable, moment, money, monies, number, spelled_policy

MAX_POLICIES = 64
PICKING_WARNING = (
    "the best of several values, picked on the history that ranked them, owes part of its lead to "
    "luck; check it on a period that played no part in the choice"
)
_MILD_MODES = {
    "advise": "only advises, and refuses nothing",
    "audited": "refuses only once its own record has earned that",
}


class Decided(Record):
    allowed: bool
    reason: str
    size: Amount | None
    summary: str


class Change(Record):
    """Describes a signal that two runs decided differently, with its trade's result if known."""

    signal: str
    time: Micros
    agent: str
    symbol: str
    side: str
    before: Decided
    after: Decided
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
    """Lists every combination of the values given for each key. One bad value refuses them all."""
    count = prod(map(len, choices.values()))
    if count > MAX_POLICIES:
        raise BadInput(
            f"these values make {count:,} policies, and one what-if may try {MAX_POLICIES}; "
            "give fewer"
        )
    combined = (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))
    policies = list(map(_enforced, combined))
    for pinned in policies:
        Policy().changed(pinned)
    return policies


def _enforced(pinned: dict[str, Setting]) -> dict[str, Setting]:
    """A rule only advises by default, and one that is tried is meant to refuse."""
    names = (key.removesuffix(".when") for key in pinned if is_condition(key) and pinned[key])
    return pinned | {f"{name}.mode": "enforce" for name in names if f"{name}.mode" not in pinned}


def is_condition(key: str) -> bool:
    return rule_of(key) is not None and key.endswith(".when")


def check_rules(facts: Facts, pinned: Mapping[str, Setting]) -> None:
    """Refuses a key of a rule that neither the facts nor the other keys give a condition."""
    changes = (fact.set for fact in facts.of_kind("policy") if type(fact) is PolicyChange)
    keys = (key for values in changes for key in values if is_condition(key) and values[key])
    if any(map(rule_of, pinned)):
        check_rule_keys(filter(None, map(rule_of, keys)), pinned)


def advising_rules(outcome: WhatIf) -> list[str]:
    """Says of each rule that was tried in a mode with no say why it may change nothing."""
    modes = {
        rule_of(key): mode
        for variant in outcome.variants
        for key, mode in variant.set.items()
        if key == f"rules.{rule_of(key)}.mode" and mode in _MILD_MODES
    }
    return [
        f"With mode={mode}, the rule {name} {_MILD_MODES[str(mode)]}; leave the mode out to see "
        "what enforcing it would do."
        for name, mode in modes.items()
    ]


def what_if(
    facts: Spool,
    policies: Sequence[dict[str, Setting]],
    advance: OnSteps = unwatched,
    since: int = 0,
    until: int = LATEST,
) -> WhatIf:
    """Every fact is folded, and the trades entered from `since` on and before `until` count."""
    for pinned in policies:
        check_rules(facts, pinned)
    with closing(on_all_cores(partial(refold, facts), [{}, *policies], advance)) as whole:
        runs = (run.between(since, until) for run in whole)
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
        new_signals=len(run.decisions.keys() - actual.decisions.keys()),
        vanished_signals=len(actual.decisions.keys() - run.decisions.keys()),
    )


def _changes(run: Run, actual: Run) -> list[Change]:
    # A real trade says more than a shadow, so it comes last and wins.
    known = sorted(run.outcomes + actual.outcomes, key=lambda trade: not trade.shadow)
    trades = {trade.signal: trade for trade in known}
    changes = []
    for signal, before in actual.decisions.items():
        after = run.decisions.get(signal)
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
                before=_decided(before),
                after=_decided(after),
                pnl=trade.pnl if trade else None,
                currency=trade.currency if trade else None,
            )
        )
    return changes


def _differ(before: DecisionRow, after: DecisionRow, on_paper: bool) -> bool:
    # A paper agent asks for another size once its cash differs: that is no other answer.
    resized = before.size != after.size and not on_paper
    return resized or (before.reason, before.refused_by) != (after.reason, after.refused_by)


def _decided(decision: DecisionRow) -> Decided:
    return Decided(
        allowed=decision.allowed,
        reason=decision.reason,
        size=decision.size,
        summary=decision.summary,
    )


def changes_table(changes: Sequence[Change]) -> TextTable:
    return TextTable(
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


def _in_brief(one: Decided, other: Decided) -> str:
    if one.reason == other.reason and one.size is not None:
        return f"size {number(one.size)}"
    return one.reason


def variants_table(outcome: WhatIf) -> TextTable:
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

    return TextTable(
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
