"""Gate 2: the memory veto refuses a setup that has burned the agent before."""

from math import inf, sqrt

from ....schemas.audit import EVIDENCE, STOP_BOT
from ....schemas.decisions import Neighbour
from ....schemas.policy import VetoPolicy
from ...audit import refusals
from ...core.policies import policy_of
from ...core.step import FoldStep
from ...core.wording import number
from ...market.prices import has_lapsed, regime_of, warm_series
from ..neighbours import LessonIndex
from ..records import Lesson, SignalRecord
from .question import Finding, GateQuestion, abstain, judge

BLIND = frozenset({"no_regime", "stale_regime"})  # the codes of a veto that sees no market
_LISTED_NEIGHBOURS = 200  # a decision must fit in one message, whatever the policy counts


def fresh_regime(step: FoldStep, agent: str, symbol: str, as_of: int | None = None) -> list[float]:
    """Gives the regime that an entry is judged and remembered by. A stale one is neither."""
    stale = _is_stale(step, policy_of(step.state, agent).veto, symbol)
    return [] if stale else regime_of(step.state, symbol, as_of)


def _is_stale(step: FoldStep, policy: VetoPolicy, symbol: str) -> bool:
    if policy.stale_bars is None or (series := warm_series(step.state, symbol)) is None:
        return False
    return has_lapsed(step.state, series, step.at, policy.stale_bars)


def memory_veto(step: FoldStep, question: GateQuestion) -> Finding:
    policy = policy_of(step.state, question.agent).veto
    if policy.rule == "audited":
        return _audited(step, policy, question)
    return _by_neighbours(step, policy, question)


def _by_neighbours(step: FoldStep, policy: VetoPolicy, question: GateQuestion) -> Finding:
    signal = question.signal
    if not signal.origin.regime:
        return _blind(step, policy, signal)
    index = step.veto_memory.index_for(signal, step.state.lessons, policy)
    if not index:
        return abstain("no past trades to compare with")
    if policy.rule == "count":
        return _count(index, policy, question)
    return _evidence(index, policy, question, lists_neighbours=step.narrates)


def _blind(step: FoldStep, policy: VetoPolicy, signal: SignalRecord) -> Finding:
    if _is_stale(step, policy, signal.symbol):
        code, why = "stale_regime", "the regime is stale: the symbol's ticks have stopped"
    else:
        code = "no_regime"
        why = "no regime: the symbol has not warmed up, and the signal brought none"
    signal.remarks.append(f"the veto was blind ({why})")
    return abstain(why, code)


def _audited(step: FoldStep, policy: VetoPolicy, question: GateQuestion) -> Finding:
    signal, agent = question.signal, question.agent
    if question.adds:
        return abstain("it adds to an open trade, and the audit knows only whole round trips")
    similar = _by_neighbours(step, policy, question)
    objections = {EVIDENCE: similar.detail} if similar.result == "refused" else {}
    results = agent.audit.results if agent.audit else None
    if results and results.count >= policy.evidence_min and results.total < 0:
        count, mean = results.count, results.total / results.count
        objections[STOP_BOT] = f"the agent's {count} trades returned {mean:+.2f}% on average"
    if not objections:
        return similar

    binding = refusals.hear(step, signal, objections)
    if binding is None or signal.probe:
        detail = refusals.remark(signal, objections, binding)
        return Finding("passed", detail, similar.values, similar.code)
    detail = f"{binding.detail}, and the rule {binding.rule} has earned the right to refuse"
    return Finding("refused", detail, similar.values, similar.code)


def _count(index: LessonIndex, policy: VetoPolicy, question: GateQuestion) -> Finding:
    nearest = index.nearest(question.signal.origin.regime, policy.neighbours)
    _list(question, nearest, policy.similarity)
    losses = sum(lesson.pnl < 0 and alike > policy.similarity for lesson, alike in nearest)
    detail = f"{losses} of {len(nearest)} similar trades lost"
    if (lost := sum(lesson.pnl < 0 for lesson, _ in nearest)) > losses:
        detail = (
            f"{lost} of the {len(nearest)} nearest trades lost, {losses or 'none'} of them "
            f"similar enough to count (above {number(policy.similarity)})"
        )
    return judge(
        losses >= policy.losses,
        detail,
        losses=losses,
        neighbours=len(nearest),
        refuses_at=policy.losses,
        counts_above=policy.similarity,
    )


def _evidence(
    index: LessonIndex, policy: VetoPolicy, question: GateQuestion, *, lists_neighbours: bool
) -> Finding:
    if len(index) < policy.evidence_min:
        return abstain(f"{len(index)} past trades, and the rule needs {policy.evidence_min}")
    share = int(len(index) * policy.evidence_pct // 100)
    count = max(policy.evidence_min, min(share, policy.evidence_max))
    nearest = index.nearest(question.signal.origin.regime, count)
    if lists_neighbours:
        _list(question, nearest, -inf)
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


def _list(question: GateQuestion, nearest: list[tuple[Lesson, float]], counts_above: float) -> None:
    listed, signal = nearest[:_LISTED_NEIGHBOURS], question.signal
    question.neighbours = [
        _neighbour(lesson, similarity, lesson.pnl < 0 and similarity > counts_above)
        for lesson, similarity in listed
    ]
    signal.borrowed = [lesson.outcome for lesson, _ in listed if lesson.agent != signal.agent]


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
        shadow=not lesson.real,
        counted=counted,
        rationale=lesson.rationale,
    )
