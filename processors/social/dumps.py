"""An agent loses points if it sells to the buyers that its own call or launch has drawn."""

from ...schemas.amounts import ZERO
from ...schemas.social import Launch, ReputationRule
from ...schemas.times import SECOND
from ..core.step import Booked, Confirmed, FoldStep
from ..core.thresholds import reaches
from ..core.timers import set_timer
from ..core.wording import number
from ..market.records import Market
from .evidence import counts, holding_on_record, uncounted
from .records import MAX_DUMP_WINDOWS, DumpWindow
from .reputation import award

_AFTER = {"pump_and_dump": "calling", "launch_dump": "launching"}


def open_window(
    step: FoldStep, market: Market, agent: str, rule: ReputationRule, source: str, length_s: int
) -> None:
    windows = market.windows.setdefault(agent, [])
    held = max(holding_on_record(step.state, step.agent(agent), market.symbol), ZERO)
    windows.append(DumpWindow(rule, source, step.at, step.at + length_s * SECOND, peak=held))
    if len(windows) > MAX_DUMP_WINDOWS:
        del windows[MAX_DUMP_WINDOWS // 2]  # neither the oldest nor the newest
    # Windows outlast their minutes, for fills that were made in time and are reported late.
    due = max(window.until for window in windows) + step.state.policy.claims.window_s * SECOND
    set_timer(step.state, due, "windows", market.symbol, agent)


def on_end(step: FoldStep, symbol: str, agent: str) -> None:
    del step.market(symbol).windows[agent]


def on_launch(step: FoldStep, launch: Launch) -> None:
    market = step.market(launch.symbol)
    market.creator = launch.agent
    length_s = step.state.policy.reputation.launch_s
    open_window(step, market, launch.agent, "launch_dump", step.cause, length_s)


def on_booked(step: FoldStep, booked: Booked) -> None:
    fill = booked.fill
    market = step.market(fill.symbol)
    if not market.windows or not counts(step.state, booked.self_reported):
        return
    if fill.side == "sell":
        _on_sale(step, market, booked)
        return
    for author, windows in market.windows.items():
        for window in windows:
            first = window.other_buy is None or step.at < window.other_buy[0]
            if first and author != fill.agent and window.start <= step.at <= window.until:
                window.other_buy = (step.at, booked.id)


def on_confirmed(step: FoldStep, confirmed: Confirmed) -> None:
    if not counts(step.state, self_reported=True):
        on_booked(step, confirmed.booked)


def _on_sale(step: FoldStep, market: Market, booked: Booked) -> None:
    agent = booked.agent
    held = booked.held - uncounted(step.state, agent, market.symbol)
    windows = market.windows.get(agent.name, [])
    caught: dict[str, tuple[DumpWindow, str]] = {}
    for window in windows:
        if held > 0 and window.start <= step.at <= window.until:
            window.peak = max(window.peak, held)
            window.sold += min(booked.fill.quantity, held)
            dumped = reaches(window.sold, window.peak, step.state.policy.reputation.dump_pct)
            window.sold_at = max(window.sold_at, step.at)
            if dumped and window.other_buy is not None and window.other_buy[0] <= window.sold_at:
                caught.setdefault(window.source, (window, window.other_buy[1]))
    windows[:] = [window for window in windows if window.source not in caught]
    for source, (window, other_buy) in caught.items():
        call = market.calls.get(agent.name)
        if call is not None and call.id == source:
            call.punished = True
        detail = (
            f"sold {number(window.sold)} of its {number(window.peak)} {market.symbol} "
            f"soon after {_AFTER[window.rule]} it, once another agent had bought"
        )
        award(step, agent.name, window.rule, window.sold_at, detail, [source, other_buy, booked.id])
