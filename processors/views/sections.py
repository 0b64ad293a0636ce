"""These functions put an agent's context into words, with what matters most first."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from ...schemas.audit import EVIDENCE, STOP_BOT
from ...schemas.symbols import UNKNOWN_QUOTE
from ..core.wording import defused, money, monies, number, one_line, quoted
from .fitting import Section

Json = Mapping[str, Any]

_UNPRICED = 5
_REASON_CHARS = 160
_POST_CHARS = 300
_DIRECTION = {"buy": "long", "sell": "short", None: "trade"}
_QUOTED = "quoted data"
_IN_MONEY = ("max_position", "max_order")
_GROUPS = {"exit_reason": "exit reason", "hour": "UTC hour", "streak": "streak at entry,"}
_VETO_RULES = {EVIDENCE: "entries like those that lost", STOP_BOT: "entries while you are losing"}
_NAMED_BY_USERS = ("symbol", "tag", "exit_reason")


def sections_of(context: Json) -> list[Section]:
    def each(key: str) -> Any:
        return context.get(key, ())

    account, similar = context["account"], context.get("similar")
    limits = sorted(context.get("limits", {}).items(), key=lambda limit: not limit[1]["tripped"])
    desk_limits = context.get("desk_limits", {}).items()
    rules = sorted(each("rules"), key=lambda rule: rule["status"] != "refusing")
    nearest = {trade["outcome"] for trade in similar["nearest"]} if similar else ()
    halt = [f"{context['halt']}; only exits pass"] if "halt" in context else []
    knowledge = context.get("knowledge_brief", "").split("\n")
    return [
        Section("Halt", halt, 1),
        Section("Account", _account(account, context.get("results")), 10),
        Section("Limits", (_limit(key, one, account) for key, one in (*limits, *desk_limits)), 25),
        Section("Positions", _positions(context), 5),
        Section("Costliest habits", map(_habit, each("habits")), 3, "closed trades; they overlap"),
        Section(
            "Similar trades", _similar(similar) if similar else (), 4, "your own, closest first"
        ),
        Section(
            "Reflections",
            map(_reflection, each("reflections")),
            3,
            "your own earlier words, which nobody has checked",
        ),
        Section(
            "Latest trades", (_trade(t) for t in each("trades") if t["outcome"] not in nearest), 3
        ),
        Section("Rules", map(_rule, rules), 3),
        Section("Scorecard", _scorecard(context), 3),
        Section(
            "Instincts",
            _instincts(context.get("instincts", {})),
            4,
            "a score counts wins, not money; when one drives a trade, write [INSTINCT:name] in "
            "your reason",
        ),
        Section("Scars", (scar["text"] for scar in each("scars")), 1),
        Section(
            "Knowledge", (quoted(k.removeprefix("- ")) for k in knowledge if k), 4, remark=_QUOTED
        ),
        Section("Memory", reversed(each("activity")), 2, reverse=True),
        Section(
            "False claims",
            map(_claim, each("false_claims")),
            1,
            f"{_QUOTED}; you can call them out",
        ),
        Section("Refusals", reversed(each("refusals")), 1, "the latest of the past day", True),
        Section(
            "Recent tape", reversed(context.get("memory_brief", "").splitlines()), reverse=True
        ),
        Section("Recent calls", map(_call, each("calls")), remark=_QUOTED),
        Section("Other agents", map(_card, each("others")), remark=_QUOTED),
    ]


def _aside(lead: str, text: str | None, limit: int = _POST_CHARS) -> str:
    return f"{lead} {quoted(one_line(text, limit))}" if text else ""


def _money(amount: str | None, currency: str | None) -> str:
    return (
        "unknown" if amount is None else money(Decimal(amount), defused(currency or UNKNOWN_QUOTE))
    )


def _monies(amounts: Mapping[str, str]) -> str:
    return monies({defused(currency): Decimal(amount) for currency, amount in amounts.items()})


def _record(trades: int, wins: int, pnl: str) -> str:
    return f"{pnl} in {trades} trade{'s' * (trades != 1)}, of which {wins} won"


def _account(account: Json, results: Json | None) -> Iterator[str]:
    def figure(key: str) -> str:
        return _money(account[key], account["currency"])

    drawdown = account["drawdown_pct"]
    yield f"Equity: {figure('equity')}"
    if results:
        yield f"Total P&L: {_monies(results['pnl'])} (realized {_monies(results['realized_pnl'])})"
    yield f"Drawdown: {'unknown' if drawdown is None else f'{number(round(drawdown, 2))}%'}"
    if results and results["liquidations"]:
        yield f"Liquidations: {results['liquidations']}, for {_monies(results['liquidation_pnl'])}"
    if results and results["trades"]:
        averages = [
            f"; the average {name} is {_monies(amounts)}"
            for name in ("win", "loss")
            if (amounts := results[f"average_{name}"])
        ]
        won = f"{results['trades']}, of which {results['wins']} won"
        yield f"Closed trades: {won}{''.join(averages)}"
    yield f"P&L today: {figure('day_pnl')}"
    yield f"Exposure: {figure('exposure')}, with an open P&L of {figure('unrealized_pnl')}"
    if results and results["uncounted"]:
        yield f"Not in the P&L, for want of a price at the time: {_monies(results['uncounted'])}"
    if unpriced := account["unpriced"]:
        more = f" and {len(unpriced) - _UNPRICED} more" if unpriced[_UNPRICED:] else ""
        yield f"No price for: {', '.join(map(quoted, unpriced[:_UNPRICED]))}{more}"


def _limit(key: str, limit: Json, account: Json) -> str:
    if limit["tripped"]:
        return f"{key} has tripped: no entry until {limit['until'] or 'the owner resumes'}"
    is_own_money = key.startswith("limits.") and key.endswith(_IN_MONEY)
    unit = "%" if key.endswith("_pct") else ""
    unit += f" {defused(account['currency'])}" if is_own_money and account["currency"] else ""
    line = f"{key} is {'on' if limit['bound'] is True else one_line(limit['bound']) + unit}"
    if limit["room"]:
        line += f", with {money(Decimal(limit['room']), down=True)}{unit} left"
        line += " in the largest position" * key.endswith("max_position")
    return line


def _positions(context: Json) -> Iterator[str]:
    """Those in the symbol that was asked about come first, and then those that lose most."""
    symbol = context.get("similar", {}).get("symbol")

    def urgency(position: tuple[str, Json]) -> tuple[bool, Decimal]:
        key, held = position
        return not f"{key} ".startswith(f"{symbol} "), Decimal(held["unrealized_pnl"] or 0)

    for key, held in sorted(context.get("positions", {}).items(), key=urgency):
        quantity, price, mark = (Decimal(held[n]) for n in ("quantity", "average_price", "mark"))
        yield (
            f"{defused(key)}: {'short' if quantity < 0 else 'long'} {number(abs(quantity))} at "
            f"{number(price)}, marked at {number(mark)} ({held['mark_source']}, "
            f"{held['mark_age_s']:.0f} s old), "
            f"open P&L {_money(held['unrealized_pnl'], held['currency'])}"
        )


def _habit(habit: Json) -> str:
    value = quoted(habit["value"]) if habit["by"] in _NAMED_BY_USERS else habit["value"]
    since = f" since {habit['since']}" if habit["since"] else ""
    pnl, others = (_money(habit[key], habit["currency"]) for key in ("pnl", "other_pnl"))
    weight = {
        True: "Chance is unlikely to explain the gap",
        False: "This may be chance",
        None: "This is how they ended, not why they lost",
    }[habit["stands_out"]]
    return (
        f"{_GROUPS.get(habit['by'], habit['by'])} {value}{since}: "
        f"{_record(habit['trades'], habit['wins'], pnl)}; "
        f"the other {habit['other_trades']} made {others}. {weight}"
    )


def _similar(similar: Json) -> Iterator[str]:
    kind = f"{_DIRECTION[similar['side']]}s{_aside(' on', similar['symbol'])}"
    record = _record(similar["trades"], similar["wins"], _monies(similar["pnl"]))
    yield f"Your {kind}: {record if similar['trades'] else 'none is remembered'}"
    for trade in similar["nearest"]:
        likeness = trade["similarity"]
        yield _trade(trade) + ("" if likeness is None else f"; regime similarity {likeness:.2f}")


def _trade(trade: Json) -> str:
    return (
        f"{trade['closed_at']} {_DIRECTION[trade['side']]} {defused(trade['symbol'])}: "
        f"{_money(trade['pnl'], trade['currency'])} ({trade['return_pct']:+.2f}%)"
        f"{_aside(', exit', trade['exit_reason'])}"
        f"{_aside(', entered for', trade['rationale'], _REASON_CHARS)}"
    )


def _reflection(note: Json) -> str:
    return f"{note['time']} under the key {quoted(note['key'])} you wrote {quoted(note['text'])}"


def _rule(rule: Json) -> str:
    does = "refuses" if rule["status"] == "refusing" else "only advises against"
    which = _VETO_RULES.get(rule["rule"]) or f"entries where {one_line(rule['when'])}"
    line = f"{rule['rule']} {does} {which}"
    if rule["trades"]:
        made = {currency: str(-Decimal(saved)) for currency, saved in rule["advice_saved"].items()}
        line += f"; the {rule['trades']} that it was against came to {_monies(made)}"
    return line


def _scorecard(context: Json) -> Iterator[str]:
    card = context["scorecard"]
    if card["goal"]:
        yield f"Goal: {one_line(card['goal'])}"
    pause = f"wait {number(context['clock'])} times your usual interval"
    yield f"State: {card['state']} ({card['why']}); {pause}"
    if streak := card["streak"]:
        yield f"Streak: {abs(streak)} {'won' if streak > 0 else 'lost'} in a row"
    today = _money(card["realized_today"], card["currency"])
    yield f"Rank today: {card['rank']} of {card['ranked']}, with {today} realized"
    lacking = "unknown" if context["account"]["unpriced"] else "no equity is left"
    heat = lacking if card["heat"] is None else f"{card['heat']:.0%} of equity is in the market"
    yield f"Heat: {heat}"
    yield f"Reputation: {card['reputation']}"


def _instincts(instincts: Json) -> Iterator[str]:
    """One that has lost money is not called by its band, which would praise it."""
    for name, each in sorted(instincts.items(), key=lambda pair: -pair[1]["activations"]):
        is_losing = any(Decimal(pnl) < 0 for pnl in each["pnl"].values())
        record = _record(each["activations"], each["wins"], _monies(each["pnl"]))
        standing = "LOSES MONEY" if is_losing else each["band"]
        behind = record if each["activations"] else "no trade yet"
        yield f"{name} {each['score']} ({standing}; {behind}): {each['tendency']}"


def _claim(claim: Json) -> str:
    return (
        f"id {quoted(claim['id'])}: {quoted(claim['agent'])} claimed "
        f"{quoted(claim['quoted_claim'])}{_aside(', saying', claim['quoted_text'])}"
    )


def _call(call: Json) -> str:
    return (
        f"{call['time']} {quoted(call['agent'])} called {quoted(call['symbol'])}"
        f"{_aside(', saying', call['quoted_text'])}"
    )


def _card(card: Json) -> str:
    return (
        f"{quoted(card['name'])} is {card['state']}, reputation {card['reputation']} "
        f"({card['label']}){_aside(', mood', card['quoted_mood'])}"
    )
