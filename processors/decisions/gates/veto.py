"""Gate 2: the memory veto refuses a setup that has burned the agent before."""

from math import sqrt

from ....schemas.decisions import Neighbour
from ....schemas.policy import VetoPolicy
from ...core.step import FoldStep
from ..neighbours import LessonIndex
from ..records import Lesson
from .question import Finding, GateQuestion, abstain, judge

BLIND = frozenset({"no_regime", "stale_regime"})  # the codes of a veto that sees no market
_LISTED_NEIGHBOURS = 200  # a decision must fit in one message, whatever the policy counts


def memory_veto(step: FoldStep, question: GateQuestion) -> Finding:
    policy, signal = step.state.policy.veto, question.signal
    regime = signal.origin.regime
    if not regime:
        why = "no regime: the symbol has not warmed up, and the signal brought none"
        return abstain(why, "no_regime")
    index = step.veto_memory.index_for(signal, step.state.lessons, policy)
    if not index:
        return abstain("no past trades to compare with")
    rule = _count if policy.rule == "count" else _evidence
    finding = rule(index, policy, question)
    del question.neighbours[_LISTED_NEIGHBOURS:]
    return finding


def _count(index: LessonIndex, policy: VetoPolicy, question: GateQuestion) -> Finding:
    nearest = index.nearest(question.signal.origin.regime, policy.neighbours)
    question.neighbours = [
        _neighbour(lesson, similarity, lesson.pnl < 0 and similarity > policy.similarity)
        for lesson, similarity in nearest
    ]
    losses = sum(neighbour.counted for neighbour in question.neighbours)
    return judge(
        losses >= policy.losses,
        f"{losses} of {len(nearest)} similar trades lost",
        losses=losses,
        neighbours=len(nearest),
        refuses_at=policy.losses,
    )


def _evidence(index: LessonIndex, policy: VetoPolicy, question: GateQuestion) -> Finding:
    if len(index) < policy.evidence_min:
        return abstain(f"{len(index)} past trades, and the rule needs {policy.evidence_min}")
    share = int(len(index) * policy.evidence_pct // 100)
    count = max(policy.evidence_min, min(share, policy.evidence_max))
    nearest = index.nearest(question.signal.origin.regime, count)
    question.neighbours = [
        _neighbour(lesson, similarity, lesson.pnl < 0) for lesson, similarity in nearest
    ]
    total = squares = 0.0
    for lesson, _ in nearest:
        total += lesson.return_pct
    mean = total / count
    for lesson, _ in nearest:
        squares += (lesson.return_pct - mean) * (lesson.return_pct - mean)
    error = sqrt(squares / (count - 1) / count)
    return judge(
        mean < -policy.evidence_errors * error,
        f"{count} similar trades returned {mean:+.2f}% on average, give or take {error:.2f}%",
        mean_return_pct=mean,
        standard_error_pct=error,
        neighbours=count,
    )


def _neighbour(lesson: Lesson, similarity: float, counted: bool) -> Neighbour:
    return Neighbour(
        outcome=lesson.outcome,
        signal=lesson.signal,
        symbol=lesson.symbol,
        closed_at=lesson.closed_at,
        similarity=similarity,
        pnl=lesson.pnl,
        currency=lesson.currency,
        return_pct=lesson.return_pct,
        shadow=lesson.shadow,
        counted=counted,
        rationale=lesson.rationale,
    )
