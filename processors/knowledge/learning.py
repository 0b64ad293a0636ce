"""Outcomes and verdicts become lessons for the veto, and knowledge for the model."""

from collections.abc import Collection

from ...schemas.decisions import Verdict
from ...schemas.knowledge import LESSON, REFUSAL, Knowledge
from ...schemas.symbols import base_of
from ...schemas.trading import Outcome
from ..agents.records import AgentRecord
from ..audit.scoring import is_stand_in
from ..core.step import Closed, FoldStep, PolicyChanged
from ..core.wording import listed, money, monies, number, one_line
from ..decisions.records import Lesson
from ..ledger.holdings import credit
from ..ledger.records import Origin
from .chunks import chunk_of, new_chunk, write

_DIRECTION = {"buy": "long", "sell": "short"}
_ANECDOTE_CONFIDENCE = 10


def remember(step: FoldStep, closed: Closed) -> None:
    """An outcome enters the veto's memory when it closes. Its lesson lives as long as it stays."""
    outcome = closed.outcome
    if not outcome.cost:  # With no prices it has no return, which is what the veto weighs.
        return
    lesson = Lesson(
        outcome=outcome.id,
        signal=outcome.signal,
        agent=outcome.agent,
        symbol=outcome.symbol,
        side=outcome.side,
        closed_at=outcome.closed_at,
        pnl=outcome.pnl,
        currency=outcome.currency,
        return_pct=outcome.return_pct,
        shadow=outcome.refused_by is not None,
        rationale=outcome.rationale,
        regime=outcome.regime,
        stand_in=is_stand_in(outcome),
        chunked=step.state.policy.knowledge.enabled and step.narrates,
        real=not outcome.shadow,
        exit_reason=outcome.exit_reason,
    )
    step.state.lessons.append(lesson)
    step.veto_memory.add(lesson)
    if lesson.chunked:
        # The state holds the lesson already, so its chunk is only derived.
        step.emit(_lesson_chunk(step, lesson))
    forget(step)


def forget(step: FoldStep, _: PolicyChanged | None = None) -> None:
    lessons = step.state.lessons
    while len(lessons) > step.state.policy.veto.memory:
        lesson = lessons.popleft()
        step.veto_memory.forget(lesson)
        if lesson.chunked:
            step.emit(_lesson_chunk(step, lesson).model_copy(update={"action": "expire"}))


def named_chunks(
    step: FoldStep, names: Collection[tuple[object, ...]]
) -> dict[tuple[object, ...], Knowledge]:
    """Gives the desk's chunks that have one of these sources and keys, lessons among them."""
    state, wanted = step.state, set(names)
    held = {name: state.chunks.get(str(name[0]), {}).get(str(name[1])) for name in wanted}
    for lesson in state.lessons if wanted else ():
        if lesson.chunked and (name := ("trade_outcome", lesson.outcome)) in wanted:
            held[name] = _lesson_chunk(step, lesson)
    return {name: chunk for name, chunk in held.items() if chunk is not None}


def _has_return(trade: Lesson | Outcome) -> bool:
    return isinstance(trade, Lesson) or bool(trade.cost)


def _result(of: Lesson | Outcome) -> str:
    word = "won" if of.pnl > 0 else "lost" if of.pnl < 0 else "made"
    returned = f" ({of.return_pct:+.2f}%)" if _has_return(of) else ""
    return f"{word} {money(abs(of.pnl), of.currency)}{returned}"


def _lesson_chunk(step: FoldStep, lesson: Lesson) -> Knowledge:
    trade = f"{'' if lesson.real else 'refused '}{_DIRECTION[lesson.side]}"
    text = f"{lesson.agent}'s {trade} on {lesson.symbol} {_result(lesson)}."
    if lesson.rationale:
        text += f" Its reason was: {lesson.rationale}"
    return _anecdote(step, "trade_outcome", lesson.outcome, text, lesson, lesson.real)


def _anecdote(
    step: FoldStep, source: str, key: str, text: str, trade: Lesson | Outcome, real: bool
) -> Knowledge:
    """Makes a chunk about one trade.

    It has no tag and little confidence, and competes by its text. Otherwise the hundreds of trades
    in a symbol would crowd its news and order book out of every brief.
    """
    values = {"pnl": float(trade.pnl)}
    if _has_return(trade):
        values["return_pct"] = trade.return_pct
    where = (
        step,
        source,
        key,
        text,
        LESSON if real else REFUSAL,
        (),
        values,
        _ANECDOTE_CONFIDENCE,
    )
    return new_chunk(*where, agent=trade.agent, known_at=trade.closed_at)


def on_verdict(step: FoldStep, verdict: Verdict) -> None:
    signal = step.state.signals[verdict.signal]
    text = (
        f"On {signal.agent}'s {signal.side} of {signal.symbol} the advisor said {verdict.action} "
        f"with confidence {number(verdict.confidence)}: "
        f"{one_line(verdict.failure or verdict.rationale) or 'it gave no reason'}"
    )
    tags = [base_of(signal.symbol)]
    confidence, agent = verdict.confidence, signal.agent
    write(
        step, new_chunk(step, "gate", signal.id, text, "verdict", tags, {}, confidence, agent=agent)
    )


def keep_score(step: FoldStep, closed: Closed) -> None:
    """Ties the refusal or verdict of a signal to its outcome, and sums up the agent's record."""
    outcome, origin, tally = closed.outcome, closed.trade.origin, closed.agent.tally
    said = []
    if origin.refused_by is not None:
        tally.refused += 1
        tally.refused_losses += outcome.pnl < 0
        tally.traded_anyway += not outcome.shadow
        credit(tally.refused_pnl, outcome.currency, outcome.pnl)
        said.append(f"{origin.refused_by} refused it")
    if origin.verdict not in (None, "error") and outcome.pnl:
        right = (origin.verdict == outcome.side) == (outcome.pnl > 0)
        tally.verdicts += 1
        tally.verdicts_right += right
        said.append(
            f"the advisor said {origin.verdict} with confidence {number(origin.confidence)} "
            f"and was {'right' if right else 'wrong'}"
        )
    if said:
        text = (
            f"Signal {origin.signal}, {outcome.agent}'s {_DIRECTION[outcome.side]} on "
            f"{outcome.symbol}: {', and '.join(said)}. "
            f"It {'would have ' if outcome.shadow else ''}{_result(outcome)}."
        )
        key, real = str(origin.signal), not outcome.shadow
        write(step, _anecdote(step, "ai_learning", key, text, outcome, real))
    write(step, _record_chunk(step, closed.agent))
    if not outcome.shadow:
        _weigh_digests(step, origin, outcome.pnl > 0)


def _record_chunk(step: FoldStep, agent: AgentRecord) -> Knowledge:
    tally = agent.tally
    text = f"{agent.name} has won {agent.wins} of {agent.outcomes} trades"
    text += f", and realized {monies(agent.realized)}." if agent.realized else "."
    if tally.refused:
        sums = (
            f"{'cost' if pnl > 0 else 'saved'} {money(abs(pnl), currency)}"
            for currency, pnl in listed(tally.refused_pnl).items()
        )
        text += (
            f" Of {tally.refused} refused entries {tally.refused_losses} were losers; "
            f"refusing them {'all would have ' * bool(tally.traded_anyway)}{' and '.join(sums)}."
        )
    if tally.verdicts:
        text += f" The advisor was right on {tally.verdicts_right} of {tally.verdicts}."
    values = {"trades": float(agent.outcomes), "wins": float(agent.wins)}
    return new_chunk(
        step,
        "ai_learning",
        f"record:{agent.name}",
        text,
        "pattern",
        (),
        values,
        70,
        agent=agent.name,
    )


def _weigh_digests(step: FoldStep, origin: Origin, won: bool) -> None:
    change = step.state.policy.knowledge.digest_step * (1 if won else -1)
    for key in origin.digests:
        if chunk := chunk_of(step.state, "digest", key):
            confidence = max(0.0, min(100.0, chunk.confidence + change))
            write(step, chunk.model_copy(update={"confidence": confidence}))
