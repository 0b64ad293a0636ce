"""Gathers the panels that come from a desk's state, now or as it stood at a time.

The present is read in the process that decides, so only the rows on the page are worked out whole.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ....processors.agents.records import AgentRecord
from ....processors.audit.standings import standings_of
from ....processors.core.policies import policy_of
from ....processors.core.state import DeskState
from ....processors.ledger.account import figures_of
from ....processors.limits.scopes import desk_scope
from ....processors.market.prices import priced_market
from ....processors.views.accounts import account_view
from ....processors.views.desk import agent_view, day_standings, live_chunks
from ....processors.views.limits import halt_view, limits_view
from ....schemas.base import Record
from ....schemas.knowledge import Knowledge
from ....schemas.paging import Paging
from ....schemas.times import LATEST, to_iso
from ....streams.desk import Desk
from .coins import with_coins
from .leaderboard import leaderboard
from .pages import Ranked, page_of

_ACCOUNTS = 7
_RULES = 4
_CHUNKS = 10
_INTERNAL_SOURCES = ("ai_learning", "gate", "seed")
_CHUNK_FIELDS = {"source", "agent", "text", "confidence", "pinned", "known_at", "expires_at"}


class Wanted(Record):
    """Names the chosen agent, and the page of each list."""

    agent: str | None = None
    accounts: Paging = Paging()
    rules: Paging = Paging()
    leaderboard: Paging = Paging()
    knowledge: Paging = Paging()


def moment(wanted: Wanted, desk: Desk) -> dict[str, Any]:
    """A desk's only agent counts as chosen. `position` bounds the panels of the audit trail."""
    state, name = desk.state, wanted.agent
    if name is None and len(state.agents) == 1:
        (name,) = state.agents
    chosen = state.agents.get(name or "")
    shown = list(state.agents.values()) if name is None else [chosen] if chosen else []
    panels = {
        "position": desk.position,
        "time": to_iso(state.clock) if state.clock else None,
        "halt": halt_view(state.halt),
        "limits": limits_view(state, None),
        "currency": desk_scope(state).currency if state.policy.desk_limits.is_set else None,
        "agents": len(state.agents),
        "chosen": name,
        "agent": chosen and agent_view(state, chosen, day_standings(state)),
        "veto": _veto(state, chosen),
        "symbols": _symbols(state),
        "last_traded": _last_traded(shown),
        "accounts": _accounts(state, wanted.accounts),
        "rules": _rules(state, shown, wanted.rules),
        "leaderboard": leaderboard(state, wanted.leaderboard),
        "knowledge": _knowledge(state, wanted.knowledge),
    }
    return with_coins(panels, desk)


def _veto(state: DeskState, chosen: AgentRecord | None) -> dict[str, Any]:
    if chosen is not None:
        return policy_of(state, chosen).veto.model_dump(mode="json")
    veto, agents = state.policy.veto, state.agents.values()
    varies = any(agent.policy and agent.policy.veto != veto for agent in agents)
    return veto.model_dump(mode="json") | {"varies": varies}


def _symbols(state: DeskState) -> list[dict[str, Any]]:
    """A symbol is `priced` if it has ticks, or the ticks of a sibling stand in for them."""
    aliases = defaultdict(list)
    for alias, symbol in state.aliases.items():
        aliases[symbol].append(alias)
    return [
        {"name": name, "aliases": aliases[name], "priced": priced_market(state, name) is not None}
        for name in sorted(state.markets)
    ]


def _last_traded(agents: list[AgentRecord]) -> str | None:
    busiest = max(agents, key=lambda agent: (agent.outcomes, len(agent.trades)), default=None)
    trade = busiest and (next(iter(busiest.trades.values()), None) or busiest.latest)
    return trade.symbol if trade else None


def _accounts(state: DeskState, paging: Paging) -> dict[str, Any]:
    def by(figure: str) -> Callable[[AgentRecord], Ranked]:
        def key(agent: AgentRecord) -> Ranked:
            figures = figures_of(state, agent)
            currency = None if figure == "drawdown_pct" else figures.currency
            return Ranked(getattr(figures, figure), currency)

        return key

    def room(agent: AgentRecord) -> Ranked:
        limits = (each for each in limits_view(state, agent).values() if each["room"])
        shares = (float(each["room"]) / (float(each["bound"]) or 1) for each in limits)
        return Ranked(min(shares, default=None))

    def urgency(agent: AgentRecord) -> tuple[bool, bool, bool, int]:
        return not agent.halt, not agent.limits.trips, not agent.trades, -agent.outcomes

    figures = ("equity", "day_pnl", "unrealized_pnl", "exposure", "drawdown_pct")
    return page_of(
        sorted(state.agents.values(), key=urgency),
        paging,
        _ACCOUNTS,
        text=lambda agent: agent.name,
        sorts={
            "agent": lambda agent: Ranked(agent.name.lower()),
            "room": room,
            **{figure: by(figure) for figure in figures},
        },
        row=lambda agent: {
            "agent": agent.name,
            **account_view(figures_of(state, agent)),
            "halted": agent.halt is not None,
            "limits": limits_view(state, agent),
        },
    )


def _rules(state: DeskState, agents: list[AgentRecord], paging: Paging) -> dict[str, Any]:
    rules = [(agent.name, rule) for agent in agents for rule in standings_of(state, agent)]
    return page_of(
        sorted(rules, key=lambda each: (each[1].status == "advising", -each[1].trades)),
        paging,
        _RULES,
        text=lambda each: f"{each[0]} {each[1].rule} {each[1].status} {each[1].when or ''}",
        sorts={
            "agent": lambda each: Ranked(each[0].lower()),
            "rule": lambda each: Ranked(each[1].rule),
            "wealth": lambda each: Ranked(each[1].wealth),
            "trades": lambda each: Ranked(each[1].trades),
            "refused": lambda each: Ranked(each[1].refused),
        },
        row=lambda each: {"agent": each[0], **each[1].model_dump(mode="json")},
    )


def _knowledge(state: DeskState, paging: Paging) -> dict[str, Any]:
    def news_first(chunk: Knowledge) -> tuple[bool, int]:
        return chunk.source in _INTERNAL_SOURCES, -chunk.known_at

    return page_of(
        sorted(live_chunks(state), key=news_first),
        paging,
        _CHUNKS,
        text=lambda chunk: f"{chunk.source} {chunk.text}",
        sorts={
            "source": lambda chunk: Ranked(chunk.source),
            "confidence": lambda chunk: Ranked(chunk.confidence),
            "expires_at": lambda chunk: Ranked(chunk.expires_at or LATEST),
        },
        row=lambda chunk: chunk.model_dump(mode="json", include=_CHUNK_FIELDS),
    )
