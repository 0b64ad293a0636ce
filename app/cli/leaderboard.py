"""A desk's agents as a table, from the object that `hotstove state --json` prints."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Context, Decimal
from typing import Any

from ...analysis.wording import money, monies, number, one_line
from ...processors.views.ranking import places
from .terminal import print_table, say

_TEN_DIGITS = Context(prec=10)
_UNKNOWN = "unknown"


def print_leaderboard(state: dict[str, Any]) -> None:
    """Ranks by realized P&L. An agent that trades several currencies has a row for each."""
    agents = {name: each | each.get("confirmed", {}) for name, each in state["agents"].items()}
    ranked = places(
        {
            name: {currency: Decimal(amount) for currency, amount in agent["realized_pnl"].items()}
            for name, agent in agents.items()
        }
    )
    print_table(
        ["#", "Agent", "Realized P&L", "Trades", "Wins", "Reputation", "State", "Mood"],
        [
            [
                rank or "",
                name,
                "" if pnl is None else money(pnl, currency or ""),
                f"{agents[name]['outcomes']:,}",
                f"{agents[name]['wins']:,}",
                "{score} {label}".format(**agents[name]["reputation"]),
                agents[name]["state"],
                one_line(agents[name]["mood"] or ""),
            ]
            for name, currency, pnl, rank in ranked
        ],
        right=["#", "Trades", "Wins", "Realized P&L"],
    )
    if len({place.currency for place in ranked} - {None}) > 1:
        say("Each currency is ranked by itself. Trades and wins are those of all currencies.")
    if any("confirmed" in agent for agent in agents.values()):
        say(
            "Only confirmed trades are ranked. Accounts and positions count self-reported ones too."
        )


def print_accounts(state: dict[str, Any]) -> None:
    accounts = {name: agent["account"] for name, agent in state["agents"].items()}
    rows = [
        [
            name,
            account["currency"] or "",
            *(_amount(account[key], "") for key in ("equity", "exposure")),
            *(_amount(account[key], "+") for key in ("unrealized_pnl", "day_pnl")),
            _UNKNOWN if account["drawdown_pct"] is None else f"{account['drawdown_pct']:.2f}%",
        ]
        for name, account in accounts.items()
    ]
    headers = ["Account", "Currency", "Equity", "Exposure", "Open P&L", "Day P&L", "Drawdown"]
    say()
    print_table(headers, rows, right=headers[2:])
    for name, account in accounts.items():
        if unpriced := account["unpriced"]:
            pair = f"{unpriced[0]}/{account['currency']}"
            say(f"{name}: no tick prices {', '.join(unpriced)}; send one, such as of {pair}.")


def print_positions(state: dict[str, Any]) -> None:
    rows = [
        [
            name,
            symbol,
            *(_short(held[key]) for key in ("quantity", "average_price", "mark")),
            f"{held['mark_source']}, {timedelta(seconds=int(held['mark_age_s']))} ago",
            f"{_amount(held['unrealized_pnl'], '+')} {held['currency']}",
        ]
        for name, agent in state["agents"].items()
        for symbol, held in agent["positions"].items()
    ]
    if rows:
        say()
        headers = [
            "Agent",
            "Open position",
            "Quantity",
            "Average price",
            "Mark",
            "From",
            "Open P&L",
        ]
        print_table(headers, rows, right=headers[2:])


def print_rules(state: dict[str, Any]) -> None:
    rows = [
        [
            name,
            rule["rule"],
            "enforced" if rule["mode"] == "enforce" else rule["status"],
            f"{rule['wealth']:,.1f} of {rule['needed']:g}",
            f"{rule['trades']:,}",
            _savings(rule["advice_saved"]),
            f"{rule['refused']:,}",
            _savings(rule["saved"]),
            _savings(rule["estimated_saved"]),
        ]
        for name, agent in state["agents"].items()
        for rule in agent["rules"]
    ]
    if rows:
        headers = ["Agent", "Rule", "Status", "Wealth", "Against", "Would save"]
        headers += ["Refused", "Saved", "Estimated"]
        say()
        print_table(headers, rows, right=headers[3:])
        say("A negative saving is a cost. Probes give the estimate, for refusals with no result.")
    for line in dict.fromkeys(_rule_notes(state)):
        say(line)


def _rule_notes(state: dict[str, Any]) -> Iterator[str]:
    for name, agent in state["agents"].items():
        for rule in agent["rules"]:
            if rule["when"]:
                yield f"{rule['rule']} ({rule['mode']}): {rule['when']}"
            if saved := _savings(rule["stand_in_saved"]):
                yield (
                    f"{rule['rule']} saved {name} {saved} by shadows with the policy's exits, "
                    "which are no evidence."
                )


def _savings(sums: dict[str, str]) -> str:
    return monies({currency: Decimal(amount) for currency, amount in sums.items()}) if sums else ""


def _amount(amount: str | None, sign: str) -> str:
    return _UNKNOWN if amount is None else number(Decimal(amount), sign)


def _short(amount: str) -> str:
    """At most ten significant digits, with no exponent."""
    return f"{Decimal(amount).normalize(_TEN_DIGITS):,f}"
