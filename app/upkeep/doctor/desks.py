"""These checks read one desk: its clock, prices, limits and need of a model."""

from collections.abc import Iterator

from ....processors.core.state import DeskState
from ....processors.core.wording import moment
from ....processors.limits.halts import describe
from ....processors.limits.scopes import is_limited
from ....processors.market.prices import priced_market
from ....processors.views.limits import limits_view
from ....schemas.clock import is_ahead
from ....schemas.policy import Policy
from ....schemas.times import DAY, SECOND
from ...runtime.alerts.silence import allowed_silence
from ...settings import Settings
from .findings import Finding, some_of, span

_FEED = "start `hotstove feed SYMBOL`, or have the bot send ticks, unless the market is closed"
_INIT = "run `hotstove init --agent NAME --cash AMOUNT --currency ASSET`"


def check_clock(state: DeskState, present: int) -> Iterator[Finding]:
    if is_ahead(state.clock, present):
        detail = f"the desk's clock stands at {moment(state.clock)}, so every new fact is late"
        remedy = 'if this machine is right, run `hotstove void --ahead --reason "a wrong clock"`'
        yield Finding("clock", "failed", detail, remedy)


def check_prices(state: DeskState, present: int) -> Iterator[Finding]:
    """A stale price fails where a position or a limit rests on it."""
    if not state.live:
        yield Finding("prices", "skipped", "the desk has no live facts")
        return
    bounds = [each.limits.stale_s for each in _policies(state) if each.limits.stale_s is not None]
    is_required = bool(bounds)
    ages, stale = dict[str, int](), dict[str, str]()
    for symbol in state.markets:
        if market := priced_market(state, symbol):
            ages[symbol] = age = present - market.priced_at
            last = market.series[market.priced_by].last
            if age > (min(bounds) * SECOND if bounds else allowed_silence(state, last)):
                stale[symbol] = f"{symbol} ({span(age)} old)"
    held = {trade.symbol for agent in state.agents.values() for trade in agent.trades.values()}
    if old := sorted(held & stale.keys()):
        detail = (
            f"open positions are valued at stale prices: {some_of(map(stale.__getitem__, old))}"
        )
        yield Finding("prices", "failed", detail, _FEED)
    if unpriced := sorted(held - ages.keys()):
        detail = f"no tick prices {some_of(unpriced)}, so no limit sees its open loss"
        yield Finding("prices", "warning", detail, _FEED)
    if len(stale) == len(ages) and (is_required or not held):
        detail = "no price is fresh" + ", so limits.stale_s refuses entries" * is_required
        yield Finding("prices", "failed" if is_required else "warning", detail, _FEED)
    # A symbol that was dropped long ago is no fault.
    elif lapsed := [text for s, text in stale.items() if s not in held and ages[s] < DAY]:
        yield Finding("prices", "warning", f"these have stopped: {some_of(lapsed)}", _FEED)
    elif not (old or unpriced):
        yield Finding("prices", "ok", f"{some_of(s for s in ages if s not in stale)}: fresh")


def check_limits(state: DeskState) -> Iterator[Finding]:
    if findings := list(_limits(state)):
        yield from findings
    else:
        yield Finding("limits", "ok", "every bot has some, and none is tripped or halted")


def check_model(state: DeskState, settings: Settings) -> Iterator[Finding]:
    """The settings count too, since a server applies them as it starts."""
    given, own = settings.policy_values(), _policies(state)[1:]
    desk = state.policy.advisor
    is_gated = given.get("advisor.gate_buy", desk.gate_buy) or given.get(
        "advisor.gate_sell", desk.gate_sell
    )
    is_gated = is_gated or any(each.advisor.gate_buy or each.advisor.gate_sell for each in own)
    if is_gated and not settings.llm_url:
        detail = "orders wait for the advisor's verdict, and no model is set"
        remedy = "set HOTSTOVE_LLM_URL, or switch advisor.gate_buy and advisor.gate_sell off"
        yield Finding("advisor", "failed", detail, remedy)


def _policies(state: DeskState) -> list[Policy]:
    return [state.policy, *(agent.policy for agent in state.agents.values() if agent.policy)]


def _limits(state: DeskState) -> Iterator[Finding]:
    bots = [agent for agent in state.agents.values() if not agent.strategy]
    unlimited = [agent.name for agent in bots if not is_limited(state, agent)]
    if unlimited or not (bots or state.policy.limits.is_set or state.policy.desk_limits.is_set):
        detail = f"nothing bounds the orders of {some_of(unlimited) or 'a new bot'}"
        yield Finding("limits", "warning", detail, _INIT)
    if state.halt:
        yield Finding("limits", "warning", describe(None, state.halt), "run `hotstove resume`")
    if halted := [describe(agent.name, agent.halt) for agent in bots if agent.halt]:
        yield Finding("limits", "warning", some_of(halted), "run `hotstove resume --agent NAME`")
    tripped = [
        f"{key} of {agent.name if agent else 'the desk'}"
        for agent in (None, *(bot for bot in bots if bot.limits.trips))
        for key, limit in limits_view(state, agent).items()
        if limit["tripped"]
    ]
    if tripped:
        remedy = "wait, or change the limit; `hotstove state` shows until when it holds"
        yield Finding("limits", "warning", f"tripped: {some_of(tripped)}", remedy)
