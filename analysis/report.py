"""Writes one self-contained HTML page on how trades did, and what a brake would have done."""

from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from pathlib import PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..processors.chains.labels import Labels, labelled
from ..schemas.agents import Instinct
from ..schemas.amounts import ZERO
from ..schemas.base import Record
from ..schemas.fields import Amount, Micros
from . import brake, diagnosis_text, falsify, summary, wording
from .brake import Brake
from .breakdowns import DIMENSIONS
from .chance import against_chance
from .charts import Chart, Span, density_chart, step_chart
from .diagnosis import Diagnosis, diagnose
from .diagnosis_page import books_of, finding_chart
from .falsify import Falsification
from .reconciliation import Reconciliation, partings
from .results import by_currency, equity
from .runs import VETO, Run
from .summary import Summary
from .wording import TextTable

MAX_ROWS = 5000
_INSTINCT_CHARTS = 8


class RefusedTrade(Record):
    """`shadow` is false for a trade that a bot made all the same, whose result is real."""

    signal: str | None
    agent: str
    symbol: str
    side: str
    opened_at: Micros
    closed_at: Micros
    pnl: Amount
    currency: str
    return_pct: float | None
    shadow: bool
    why: str


class Report(Summary, Diagnosis):
    """`falsify` is the latest result while it still fits the desk, else a fresh test of chance."""

    falsify: Falsification
    outdated_falsify: Falsification | None
    vetoed_trades: list[RefusedTrade]
    reconciliation: list[Reconciliation] = []
    brake: Brake | None = None

    def with_labels(self, labels: Labels) -> "Report":
        """Spells coins for people. A finding keeps their addresses, which its rule needs."""
        groups = [
            each.model_copy(update={"value": labelled(each.value, labels)})
            for each in self.breakdowns
        ]
        vetoed = [
            each.model_copy(update={"symbol": labelled(each.symbol, labels)})
            for each in self.vetoed_trades
        ]
        return self.model_copy(update={"breakdowns": groups, "vetoed_trades": vetoed})


def report_of(actual: Run, unvetoed: Run, latest: Falsification | None) -> Report:
    current = latest if latest and latest.fingerprint == falsify.fingerprint(actual) else None
    return Report(
        **dict(diagnose(actual.made())),
        **dict(summary.summarize(actual, unvetoed)),
        falsify=current or falsify.falsification(actual, against_chance(actual)),
        outdated_falsify=None if current else latest,
        vetoed_trades=_vetoed_trades(actual),
    )


def _vetoed_trades(run: Run) -> list[RefusedTrade]:
    vetoed = []
    for trade in run.refused():
        if trade.refused_by == VETO:
            fields = {k: v for k, v in trade._asdict().items() if k in RefusedTrade.model_fields}
            fields["return_pct"] = trade.return_pct if trade.cost else None
            decision = run.decisions.get(trade.signal or "")
            vetoed.append(RefusedTrade(**fields, why=decision.summary if decision else ""))
    return vetoed


def page(
    title: str,
    report: Report,
    actual: Run,
    unvetoed: Run,
    command: Callable[[str], str] = "hotstove {}".format,
) -> str:
    """`command` makes a command line of arguments. A page is passed on, so it names no folder."""
    span, made = _span(actual, unvetoed), actual.made()
    columns = summary.columns_of(report)
    entries = [decision for decision in actual.decisions.values() if decision.entry]
    files = [
        each.model_copy(update={"file": PurePath(each.file).name}) for each in report.reconciliation
    ]
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        title=title,
        report=report,
        span=span,
        books=books_of(report, made),
        finding_charts={
            finding.when: finding_chart(finding.when, made, report.split.at)
            for finding in report.findings
            if finding.confirmed
        },
        dimensions=DIMENSIONS,
        text=diagnosis_text,
        command=command,
        on_paper=bool(actual.paper_signals),
        results=summary.results_table(columns),
        gain_text=summary.gain_text(report),
        caveats=summary.caveats(columns),
        forgone=summary.forgone_table(report.with_veto),
        equities=_equity_charts(actual, unvetoed, span),
        density=density_chart(((each.time, each.refused_by == VETO) for each in entries), span),
        instincts=_instincts_table(actual.instincts),
        instinct_charts=_instinct_charts(actual.instincts, span),
        vetoed=_vetoed_table(report.vetoed_trades[-MAX_ROWS:]),
        files=files,
        partings=partings(files),
        brake=brake,
        falsify=falsify,
        wording=wording,
    )


def _span(*runs: Run) -> Span:
    moments = [decision.time for run in runs for decision in run.decisions.values()]
    moments += [at for run in runs for t in run.outcomes for at in (t.opened_at, t.closed_at)]
    moments += [instinct.time for run in runs for instinct in run.instincts]
    return min(moments, default=0), max(moments, default=0)


def _equity_charts(actual: Run, unvetoed: Run, span: Span) -> dict[str, Chart]:
    books = {
        "With the veto": by_currency(actual.taken(actual)),
        "Without": by_currency(unvetoed.taken(actual)),
    }
    return {
        currency: step_chart(
            {
                name: {span[0]: ZERO} | equity(book.get(currency, []))
                for name, book in books.items()
            },
            span,
        )
        for currency in sorted({currency for book in books.values() for currency in book})
    }


def _instincts_table(changes: list[Instinct]) -> TextTable:
    latest = {(change.agent, change.name): change for change in changes}
    return TextTable(
        ["Agent", "Instinct", "Band", "Score", "Trades", "Wins", "P&L"],
        [
            [
                *key,
                each.band,
                f"{each.score:.2f}",
                f"{each.activations:,}",
                f"{each.wins:,}",
                wording.monies(each.pnl or {}),
            ]
            for key, each in sorted(latest.items())
        ],
        labels=3,
    )


def _instinct_charts(changes: list[Instinct], span: Span) -> dict[str, Chart]:
    scores: dict[str, dict[str, dict[int, Decimal]]] = defaultdict(lambda: defaultdict(dict))
    for change in sorted(changes, key=lambda change: change.time):
        scores[change.agent][change.name][change.time] = change.score
    return {agent: step_chart(scores[agent], span) for agent in sorted(scores)[:_INSTINCT_CHARTS]}


def _vetoed_table(trades: list[RefusedTrade]) -> TextTable:
    return TextTable(
        ["Entered (UTC)", "Trade", "Why", "Id", "Result", "P&L", "Return"],
        [
            [
                wording.moment(trade.opened_at),
                f"{trade.agent} {trade.side} {trade.symbol}",
                trade.why,
                trade.signal or "",
                "shadow" if trade.shadow else "real",
                wording.money(trade.pnl, trade.currency),
                "-" if trade.return_pct is None else f"{trade.return_pct:+.2f}%",
            ]
            for trade in trades
        ],
        labels=5,
    )
