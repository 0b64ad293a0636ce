"""These views give a desk's state as JSON. Decimals are strings, and times are ISO 8601."""

from bisect import bisect_right
from decimal import Decimal, localcontext
from typing import Any

from ...schemas.amounts import EXACT, ZERO, plain
from ...schemas.knowledge import Knowledge
from ...schemas.times import DAY, to_iso
from ..agents.confirmed_books import ranked_books
from ..agents.instincts import band_of, instinct_of
from ..agents.records import AgentRecord, OutcomeSummary
from ..audit.standings import standings_of
from ..chains.labels import labels_in
from ..core.policies import policy_of
from ..core.state import DeskState
from ..core.wording import money, number
from ..knowledge.chunks import chunks_of
from ..ledger.account import figures_of
from ..ledger.records import AccountFigures
from ..market.prices import regime_of
from ..social.reputation import label_of, score_of
from .accounts import account_view, amounts_view, position_view, results_of
from .limits import halt_view, limits_view
from .ranking import shared_currencies


def desk_view(state: DeskState) -> dict[str, Any]:
    standings = day_standings(state)
    return {
        "time": to_iso(state.clock) if state.clock else None,
        "halt": halt_view(state.halt),
        "limits": limits_view(state, None),
        "agents": {
            name: with_labels(state, agent_view(state, agent, standings))
            for name, agent in state.agents.items()
        },
        "markets": {
            symbol: {
                "price": market.price,
                "time": to_iso(market.priced_at),
                "regime": regime_of(state, symbol) or None,
            }
            for symbol, market in state.markets.items()
            if market.price is not None
        },
    }


def with_labels(state: DeskState, view: dict[str, Any]) -> dict[str, Any]:
    """Adds `coins`, which has the label of each address in the view, if there is any."""
    labels = labels_in(state, view)
    return view | {"coins": labels} if labels else view


def live_chunks(state: DeskState) -> list[Knowledge]:
    """Lists the live chunks, less those of closed trades, which only the read model holds."""
    return [chunk for source in state.chunks for chunk in chunks_of(state, source)]


def agent_view(
    state: DeskState, agent: AgentRecord, standings: dict[str, list[Decimal]]
) -> dict[str, Any]:
    score, figures = score_of(state, agent), figures_of(state, agent)
    confirmed_only = state.policy.claims.require_confirmed
    with localcontext(EXACT):
        return {
            "strategy": agent.strategy,
            "account": account_view(figures),
            "halt": halt_view(agent.halt),
            "limits": limits_view(state, agent),
            "positions": {key: position_view(state, trade) for key, trade in agent.trades.items()},
            "realized_pnl": amounts_view(agent.realized),
            "unpriced_fees": amounts_view(agent.unpriced_fees),
            **({"unpriced_pnl": amounts_view(agent.unpriced_pnl)} if agent.unpriced_pnl else {}),
            "outcomes": agent.outcomes,
            "wins": agent.wins,
            **({"confirmed": results_of(state, agent)} if confirmed_only else {}),
            "rules": [each.model_dump(mode="json") for each in standings_of(state, agent)],
            "instincts": {
                name: _instinct(state, agent, name) for name in policy_of(state, agent).instincts
            },
            "state": agent.state,
            "why": agent.why,
            "clock": getattr(policy_of(state, agent).states.clocks, agent.state),
            "mood": agent.mood,
            "memory": [line.text for line in agent.lines[-policy_of(state, agent).memory.lines :]],
            "scars": _scars(agent),
            "scorecard": _scorecard(state, agent, standings, figures),
            "reputation": {
                "score": score,
                "label": label_of(state, score),
                "evidence": [
                    {
                        "rule": award.rule,
                        "points": award.points,
                        "dated": to_iso(award.dated),
                        "detail": award.detail,
                        "evidence": award.evidence,
                    }
                    for award in agent.awards.values()
                ],
            },
        }


def _instinct(state: DeskState, agent: AgentRecord, name: str) -> dict[str, Any]:
    instinct = instinct_of(policy_of(state, agent), agent, name)
    return {
        "start": plain(instinct.start),
        "score": plain(instinct.score),
        "band": band_of(policy_of(state, agent), instinct.score),
        "activations": instinct.activations,
        "wins": instinct.wins,
        "pnl": amounts_view(instinct.pnl),
    }


def _scars(agent: AgentRecord) -> list[dict[str, Any]]:
    scars = [_trade_scar("worst_loss", "lost", loss) for loss in agent.worst]
    if agent.best is not None:
        scars.append(_trade_scar("best_win", "won", agent.best))
    if (sale := agent.early_sale) is not None:
        ran_pct = 100 * (sale.ran_to / sale.price - 1)
        text = f"sold {sale.symbol} at {number(sale.price)}, and it ran {ran_pct:.1f}% further"
        scars.append(
            {
                "kind": "sold_early",
                "symbol": sale.symbol,
                "time": to_iso(sale.at),
                "fill": sale.fill,
                "price": sale.price,
                "ran_to": sale.ran_to,
                "text": text,
            }
        )
    return scars


def _trade_scar(kind: str, verb: str, result: OutcomeSummary) -> dict[str, Any]:
    text = f"{verb} {money(abs(result.pnl), result.currency)} on {result.symbol}"
    return {
        "kind": kind,
        "symbol": result.symbol,
        "time": to_iso(result.closed_at),
        "outcome": result.outcome,
        "pnl": plain(result.pnl),
        "currency": result.currency,
        "text": f"{text} ({result.rationale})" if result.rationale else text,
    }


def _today(state: DeskState, agent: AgentRecord, currency: str) -> Decimal:
    return agent.day_realized.get(currency, ZERO) if agent.day == state.clock // DAY else ZERO


def day_standings(state: DeskState) -> dict[str, list[Decimal]]:
    """Sorts today's realized profits in each currency, the most widely traded one first.

    An agent stands in each currency that it has traded, and an idle one in all at zero.
    """
    agents = [ranked_books(state, agent) for agent in state.agents.values()]
    idle = [ZERO for agent in agents if not agent.realized]
    standings = {each: list(idle) for each in shared_currencies(a.realized for a in agents)}
    for agent in agents:
        for currency in agent.realized:
            standings[currency].append(_today(state, agent, currency))
    return {currency: sorted(profits) for currency, profits in standings.items()}


def _scorecard(
    state: DeskState,
    agent: AgentRecord,
    standings: dict[str, list[Decimal]],
    figures: AccountFigures,
) -> dict[str, Any]:
    books = ranked_books(state, agent)
    currency = next((each for each in standings if each in (books.realized or standings)), None)
    today = _today(state, books, currency or "")
    profits = standings.get(currency or "", [ZERO] * len(state.agents))
    return {
        "goal": agent.goal,
        "streak": books.streak,
        "rank": 1 + len(profits) - bisect_right(profits, today),
        "ranked": len(profits),
        "realized_today": plain(today),
        "currency": currency,
        "heat": _heat(figures),
        "state": agent.state,
        "why": agent.why,
        "reputation": score_of(state, agent),
    }


def _heat(figures: AccountFigures) -> float | None:
    """Gives open exposure as a share of equity, or None if the equity is gone or unknown."""
    exposure, equity = figures.exposure, figures.equity
    if exposure == 0:
        return 0.0
    return round(float(exposure / equity), 6) if exposure and equity and equity > 0 else None
