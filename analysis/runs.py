"""A run holds the decisions and closed trades that a desk's facts give under one policy."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import compress, islice
from typing import Any, NamedTuple

from ..processors.corrections.past import Reread
from ..processors.decisions.gates.veto import BLIND
from ..schemas.agents import Instinct
from ..schemas.base import Derived, Fact
from ..schemas.corrections import Correction
from ..schemas.decisions import Decision, Review
from ..schemas.rejections import Rejected
from ..schemas.trading import Outcome, PaperSignal
from .obeying import ObeyingFold

VETO = "memory_veto"
OVERRIDE = "override"
WITHOUT_VETO = {"veto.enabled": False}
_BATCH_FACTS = 500


class DecisionRow(NamedTuple):
    """Holds what analysis needs of a decision. A run keeps many, so the evidence is left out."""

    time: int
    agent: str
    symbol: str
    side: str
    entry: bool
    allowed: bool
    reason: str
    refused_by: str | None
    size: Decimal | None
    summary: str
    codes: list[str] | None


class ClosedTrade(NamedTuple):
    """Holds what analysis needs of an outcome.

    `features` were known at entry, and are what a condition tests. `tags` may have come later.
    `turnover` is the volume traded: the value of the entries and the exits together.
    """

    signal: str | None
    agent: str
    symbol: str
    side: str
    opened_at: int
    closed_at: int
    pnl: Decimal
    currency: str
    return_pct: float
    shadow: bool
    refused_by: str | None
    id: str
    features: Mapping[str, Any]
    cost: Decimal
    fees: Decimal
    funding: Decimal
    turnover: Decimal
    tags: Sequence[str]
    exit_reason: str | None
    best_excursion_pct: float | None
    worst_excursion_pct: float | None
    unpriced_fees: Mapping[str, Decimal]

    @classmethod
    def of(cls, outcome: Outcome | Mapping[str, Any]) -> "ClosedTrade":
        """Takes an outcome, or a row of the view `outcomes` with its times in microseconds."""
        row = vars(outcome) if isinstance(outcome, Outcome) else outcome
        given = {name: row[name] for name in cls._fields}
        features = given["features"] or {}
        given["features"] = features if isinstance(features, Mapping) else vars(features)
        given["tags"] = given["tags"] or ()
        return cls(**given)


@dataclass
class Run:
    """`unjudged` signals got no verdict, and the veto saw no market for the `blind` ones.

    A limit made the `cut` ones smaller. It `is_obeyed` if a bot's fills were dropped or resized.
    `overruled` holds the gate that had refused a signal, or None, before its first override.
    A `twin` has had the same facts first, and rows that equal its own take no memory again.
    """

    decisions: dict[str, DecisionRow] = field(default_factory=dict)
    outcomes: list[ClosedTrade] = field(default_factory=list)
    instincts: list[Instinct] = field(default_factory=list)
    paper_signals: set[str] = field(default_factory=set)
    unjudged: set[str] = field(default_factory=set)
    blind: set[str] = field(default_factory=set)
    cut: set[str] = field(default_factory=set)
    overruled: dict[str, str | None] = field(default_factory=dict)
    is_obeyed: bool = False
    veto_spoke: bool = False
    twin: "Run | None" = field(default=None, compare=False, repr=False)
    _outcome_seqs: list[int] = field(default_factory=list, compare=False)
    _rejections: set[int] = field(default_factory=set)
    _unbraked: "Run | None" = field(default=None, compare=False)

    @property
    def rejected(self) -> int:
        return len(self._rejections)

    def add(self, event: Derived) -> None:
        if type(event) is Decision:
            self._add_decision(event)
        elif type(event) is Outcome:
            self._outcome_seqs.append(event.seq)
            trade, others = ClosedTrade.of(event), self.twin.outcomes[-1:] if self.twin else []
            self.outcomes.append(others[0] if others == [trade] else trade)
        elif type(event) is PaperSignal:
            self.paper_signals.add(event.id)
        elif type(event) is Review:
            self.unjudged.add(event.signal)
        elif type(event) is Instinct:
            self.instincts.append(event)
        elif type(event) is Rejected:
            self._rejections.add(event.seq)
        elif type(event) is Correction:
            self._withdraw(event)

    def finish(self, fold: ObeyingFold) -> None:
        for event in fold.finish():
            self.add(event)
        self.is_obeyed = fold.has_parted

    def add_unbraked(self, events: Iterable[Derived]) -> None:
        """Takes the events of the facts as they were, once a limit may part this run from them."""
        if self._unbraked is None:
            self._unbraked = Run(outcomes=self.outcomes[:], _outcome_seqs=self._outcome_seqs[:])
        for event in events:
            if type(event) in (Outcome, Correction):
                self._unbraked.add(event)

    def _withdraw(self, correction: Correction) -> None:
        withdrawn = set(correction.withdrawn)
        self._rejections -= withdrawn
        self.instincts = [event for event in self.instincts if event.seq not in withdrawn]
        if correction.outcomes:
            stands = [seq not in withdrawn for seq in self._outcome_seqs]
            self.outcomes = list(compress(self.outcomes, stands))
            self._outcome_seqs = list(compress(self._outcome_seqs, stands))

    def _add_decision(self, decision: Decision) -> None:
        signal = decision.signal
        row = DecisionRow(*(getattr(decision, name) for name in DecisionRow._fields))
        if decision.is_override:
            before = self.decisions.get(signal)  # There is none while it waits for a verdict.
            self.overruled.setdefault(signal, before.refused_by if before else OVERRIDE)
            row = row._replace(time=before.time) if before else row
        other = self.twin.decisions.get(signal) if self.twin else None
        self.decisions[signal] = other if other is not None and other == row else row
        self.cut.discard(signal)
        if decision.allowed and any((g.gate, g.result) == ("limit", "cut") for g in decision.gates):
            self.cut.add(signal)
        self.veto_spoke |= decision.refused_by == VETO
        if decision.refused_by != "advisor_timeout":
            self.unjudged.discard(signal)
        too_late = any(gate.gate == "history" for gate in decision.gates)
        if too_late or not BLIND.isdisjoint(decision.codes or ()):
            self.blind.add(signal)

    def between(self, since: int, until: int) -> "Run":
        """Keeps the trades that were entered from `since` on and before `until`."""
        # A fill that came late has a decision of the time of its arrival.
        entered = {trade.signal: trade.opened_at for trade in self.outcomes if not trade.shadow}
        decisions = {
            signal: decision
            for signal, decision in self.decisions.items()
            if since <= entered.get(signal, decision.time) < until
        }
        return replace(
            self,
            decisions=decisions,
            outcomes=[trade for trade in self.outcomes if since <= trade.opened_at < until],
            unjudged=self.unjudged & decisions.keys(),
            blind=self.blind & decisions.keys(),
            cut=self.cut & decisions.keys(),
        )

    def gate_against(self, signal: str | None) -> str | None:
        """Names the gate that refused a signal, whatever the owner said afterwards."""
        decision = self.decisions.get(signal or "")
        return self.overruled.get(signal or "", decision.refused_by if decision else None)

    def trades(self) -> list[ClosedTrade]:
        """Lists every closed trade, taken or refused, in order of entry.

        A signal that was refused and traded all the same counts once, by its real result.
        """
        traded = {trade.signal for trade in self.outcomes if not trade.shadow}
        once = [self._credited(t) for t in self.outcomes if not (t.shadow and t.signal in traded)]
        return sorted(once, key=lambda trade: (trade.opened_at, trade.agent, trade.symbol))

    def _credited(self, trade: ClosedTrade) -> ClosedTrade:
        """An override that upholds a gate's refusal leaves the refusal that gate's."""
        gate = trade.refused_by == OVERRIDE and self.gate_against(trade.signal)
        return trade._replace(refused_by=gate) if gate else trade

    def made(self) -> list[ClosedTrade]:
        """Lists the trades that were really made, in order of entry, whatever the gates said."""
        return [trade for trade in (self._unbraked or self).trades() if not trade.shadow]

    def refused(self) -> list[ClosedTrade]:
        """Lists the shadows, and the real trades that a gate would have refused."""
        return [trade for trade in self.trades() if trade.refused_by is not None]

    def taken(self, actual: "Run") -> list[ClosedTrade]:
        """Lists the trades of a desk that obeys this run's decisions.

        Paper agents trade again in every run. An outside bot cannot: where the gates refused it in
        the `actual` run and allow it in this one, its shadow stands in for the missing trade. The
        owner's overrides of that refusal answered something that this run lacks, and do not count.
        """

        def is_let_through(signal: str | None) -> bool:
            is_allowed = signal in self.decisions and self.gate_against(signal) is None
            return is_allowed and actual.gate_against(signal) is not None

        real = [trade for trade in self.trades() if not trade.shadow]
        traded = {trade.signal for trade in real} | self.paper_signals
        return [
            trade
            for trade in real
            if trade.refused_by is None
            or (trade.refused_by == OVERRIDE and is_let_through(trade.signal))
        ] + [
            shadow
            for shadow in actual.trades()
            if shadow.shadow and shadow.signal not in traded and is_let_through(shadow.signal)
        ]


def run_of(events: Iterable[Derived]) -> Run:
    """Builds the run that these derived events, in order, record."""
    run = Run()
    for event in events:
        run.add(event)
    return run


def refold(facts: Iterable[Fact], pinned: Mapping[str, Any] | None = None) -> Run:
    """Folds facts from the start, with `pinned` policy keys winning over every policy fact."""
    return whole_runs(facts, [pinned or {}])[0]


def with_and_without_veto(
    facts: Iterable[Fact], pinned: Mapping[str, Any] | None = None
) -> tuple[Run, Run]:
    """Folds under both policies in one pass. They are one run if the veto refused nothing."""
    actual, unvetoed = whole_runs(facts, [pinned or {}, {**(pinned or {}), **WITHOUT_VETO}])
    return actual, unvetoed if actual.veto_spoke else actual


def whole_runs(facts: Iterable[Fact], policies: Iterable[Mapping[str, Any]]) -> list[Run]:
    """Gives every fact to a fold for each policy, in one pass."""
    # Facts that can be read again need not be kept for a restatement.
    past = None if isinstance(facts, Iterator) else Reread(facts)
    folds = [(run := Run(), ObeyingFold(pinned, past, run.add_unbraked)) for pinned in policies]
    entries = enumerate(facts)
    while batch := list(islice(entries, _BATCH_FACTS)):
        for run, fold in folds:
            for event in fold.over(batch):
                run.add(event)
    for run, fold in folds:
        run.finish(fold)
    return [run for run, _ in folds]
