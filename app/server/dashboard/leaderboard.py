"""The leaderboard holds results, states and reputations, and nothing of an account."""

from typing import Any

from ....processors.agents.confirmed_books import ranked_books
from ....processors.core.state import DeskState
from ....processors.social.reputation import label_of, score_of
from ....processors.views.ranking import Place, places
from ....schemas.amounts import plain
from ....schemas.paging import Paging
from .pages import Ranked, page_of

_ROWS = 12


def leaderboard(state: DeskState, paging: Paging, *, is_public: bool = False) -> dict[str, Any]:
    """A public one leaves out what can tell of a position: a state, a mood, a P&L of zero."""
    agents = state.agents
    books = {name: ranked_books(state, agent) for name, agent in agents.items()}

    def won(place: Place) -> float | None:
        agent = books[place.agent]
        return agent.wins / agent.outcomes if agent.outcomes else None

    def row(place: Place) -> dict[str, Any]:
        agent = agents[place.agent]
        score = score_of(state, agent)
        shown = place._asdict() | {
            "pnl": None if place.pnl is None else plain(place.pnl),
            "trades": books[place.agent].outcomes,
            "won": won(place),
            "reputation": {"score": score, "label": label_of(state, score)},
        }
        return shown if is_public else shown | {"state": agent.state, "mood": agent.mood}

    def text(place: Place) -> str:
        inner = "" if is_public else agents[place.agent].state
        return f"{place.agent} {place.currency or ''} {inner}"

    profits = {name: each.realized for name, each in books.items()}
    if is_public:
        profits = {name: {c: pnl for c, pnl in of.items() if pnl} for name, of in profits.items()}
    ranked = places(profits)
    return {
        "currencies": len({place.currency for place in ranked} - {None}),
        "confirmed_only": state.policy.claims.require_confirmed,
    } | page_of(
        ranked,
        paging,
        _ROWS,
        text=text,
        sorts={
            "agent": lambda place: Ranked(place.agent.lower()),
            "pnl": lambda place: Ranked(place.pnl, place.currency),
            "trades": lambda place: Ranked(books[place.agent].outcomes),
            "won": lambda place: Ranked(won(place)),
            "reputation": lambda place: Ranked(score_of(state, agents[place.agent])),
        },
        row=row,
    )
