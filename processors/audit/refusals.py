"""A rule's objection refuses an entry if the rule has earned that, and the entry is no probe.

A gate puts its rules' objections to `hear`. What the audit remembers comes from the decision as
it was concluded.
"""

from collections.abc import Mapping
from dataclasses import replace

from ...schemas.audit import Advice
from ...schemas.decisions import Decision
from ..agents.records import AgentRecord
from ..core.policies import policy_of
from ..core.step import Booked, FoldStep
from ..decisions.records import SignalRecord
from .records import AuditRecord, Objections, RuleRecord

_AUDITED_GATES = ("memory_veto",)
_REMEMBERED_REFUSALS = 1000


def hear(step: FoldStep, signal: SignalRecord, objections: Mapping[str, str]) -> Advice | None:
    """Takes the reasons of the rules that are against an entry, by their names.

    Gives the advice of the first that may refuse. Its gate refuses, unless `signal.probe` is set.
    """
    agent = step.agent(signal.agent)
    audit = agent.audit or AuditRecord()
    refusing = {name for name, rule in audit.rules.items() if rule.status == "refusing"}
    advice = [
        Advice(rule=name, detail=detail, refusing=name in refusing)
        for name, detail in objections.items()
    ]
    signal.advice += advice
    binding = next((each for each in advice if each.refusing), None)
    # A paper agent's shadow tells all that a probe would, and an advisory decision stops nothing.
    if binding and not (signal.paper or signal.advisory or _repeats(step, audit, signal)):
        signal.probe = audit.since_probe + 1 >= policy_of(step.state, agent).audit.probe_every
    return binding


def _repeats(step: FoldStep, audit: AuditRecord, signal: SignalRecord) -> bool:
    """A bot that asks again and again for one entry must not get it as a probe."""
    return step.at < audit.refused_until.get(f"{signal.side} {signal.symbol}", 0)


def audit_of(agent: AgentRecord) -> AuditRecord:
    if agent.audit is None:
        agent.audit = AuditRecord()
    return agent.audit


def on_decision(step: FoldStep, decision: Decision) -> None:
    signal = step.state.signals[decision.signal]
    signal.remarks, signal.advice, signal.probe = [], [], False
    if not decision.advice:
        if decision.reason == "override" and decision.allowed:
            _overrule(step, signal)
        return
    audit, names = audit_of(step.agent(decision.agent)), tuple(a.rule for a in decision.advice)
    for name in names:
        audit.rules.setdefault(name, RuleRecord())
    binding = next((each.rule for each in decision.advice if each.refusing), None)
    objections = Objections(names)
    if decision.refused_by is not None:
        audit.shadowed[signal.symbol] = None
    if decision.probe:
        objections, audit.since_probe = Objections(names, prober=binding), 0
    elif binding and decision.refused_by in _AUDITED_GATES:
        objections = Objections(names, refuser=binding, repeat=_repeats(step, audit, signal))
        if not objections.repeat:
            _count_refusal(step, audit, audit.rules[binding], signal)
    signal.origin.objections = objections


def _count_refusal(
    step: FoldStep, audit: AuditRecord, rule: RuleRecord, signal: SignalRecord
) -> None:
    """The refusal stands for the trade that it prevented, for as long as a trade usually lasts."""
    rule.refused += 1
    audit.since_probe += 1
    recent, key = audit.refused_until, f"{signal.side} {signal.symbol}"
    recent.pop(key, None)
    recent[key] = step.at + audit.results.held // max(audit.results.count, 1)
    if len(recent) > _REMEMBERED_REFUSALS:
        del recent[next(iter(recent))]


def _overrule(step: FoldStep, signal: SignalRecord) -> None:
    """An entry that the owner lets through is still evidence, but no longer a refusal."""
    objections = signal.origin.objections
    if objections and objections.refuser and not signal.filled:
        rule = audit_of(step.agent(signal.agent)).rules[objections.refuser]
        rule.refused -= not objections.repeat
        signal.origin.objections = replace(objections, refuser=None)


def on_booked(step: FoldStep, booked: Booked) -> None:
    """A refused entry that is traded all the same does the work of a probe."""
    audit = booked.agent.audit
    if audit is None or not booked.entered:
        return
    trade = booked.trades[-1]
    if len(trade.fills) == 1 and trade.origin.objections and trade.origin.objections.refuser:
        audit.since_probe = 0
        audit.refused_until.pop(f"{trade.side} {trade.symbol}", None)
