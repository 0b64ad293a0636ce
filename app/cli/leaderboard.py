"""A desk's agents as a table, from the object that `hotstove state --json` prints."""

from decimal import Context, Decimal
from typing import Any

from ...analysis.wording import monies, one_line
from .terminal import print_table, say

_TEN_DIGITS = Context(prec=10)


def print_leaderboard(state: dict[str, Any]) -> None:
    """Ranked by reputation, then by profit where all agents earn one currency."""
    agents = state["agents"]
    profits = {
        name: {currency: Decimal(amount) for currency, amount in agent["realized_pnl"].items()}
        for name, agent in agents.items()
    }
    comparable = len({currency for profit in profits.values() for currency in profit}) <= 1

    def standing(name: str) -> tuple[int, Decimal, str]:
        profit = sum(profits[name].values() if comparable else (), Decimal(0))
        return -agents[name]["reputation"]["score"], -profit, name

    print_table(
        ["Agent", "Reputation", "State", "Trades", "Wins", "Realized P&L", "Mood"],
        [
            [
                name,
                "{score} {label}".format(**agents[name]["reputation"]),
                agents[name]["state"],
                f"{agents[name]['outcomes']:,}",
                f"{agents[name]['wins']:,}",
                monies(profits[name]) if profits[name] else "",
                one_line(agents[name]["mood"] or ""),
            ]
            for name in sorted(agents, key=standing)
        ],
        right=["Trades", "Wins", "Realized P&L"],
    )


def print_positions(state: dict[str, Any]) -> None:
    rows = [
        [name, symbol, _short(held["quantity"]), _short(held["average_price"])]
        for name, agent in state["agents"].items()
        for symbol, held in agent["positions"].items()
    ]
    if rows:
        say()
        headers = ["Agent", "Open position", "Quantity", "Average price"]
        print_table(headers, rows, right=headers[2:])


def _short(amount: str) -> str:
    """At most ten significant digits, with no exponent."""
    return f"{Decimal(amount).normalize(_TEN_DIGITS):,f}"
