"""An account remembers the peak of its equity, and its equity at the start of the UTC day.

`figures_of` gives an agent's figures at any moment. `revalue` runs after whatever moves its money,
and dispatches `Revalued`. A tick does not value every holder: each leaves a band of prices within
which its equity can reach neither its peak nor its `floor`, and is valued when a price leaves it.
"""

from decimal import Decimal, localcontext

from ...schemas.accounts import Income, Transfer
from ...schemas.addresses import is_coin
from ...schemas.agents import Agent
from ...schemas.amounts import EXACT, ZERO, exact
from ...schemas.instruments import Instrument, Split
from ...schemas.symbols import UNKNOWN_QUOTE, normal_asset
from ...schemas.times import DAY
from ...schemas.trading import Fill, Funding, Position
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..core.step import Booked, FoldStep, Restated, Revalued
from ..core.timers import set_timer
from ..market import ranges
from ..market.prices import is_doubted, priced_market
from ..market.rates import add_pair
from ..market.records import ANY_PRICE, NO_PRICE, Market
from .accounting import value_of
from .holdings import credit
from .instruments import contract_of
from .records import AccountFigures, SoleHolding
from .valuation import Valuation, currency_of, unrealized_pnl

_BAND_MARGIN = 0.999  # so that no rounding of floats hides a crossing


def figures_of(state: DeskState, agent: AgentRecord) -> AccountFigures:
    """Values the account now, in one pass over its positions."""
    with localcontext(EXACT):
        return _figures(state, agent, Valuation(state, agent))


def _figures(state: DeskState, agent: AgentRecord, value: Valuation) -> AccountFigures:
    equity, start, peak = value.equity, agent.account.day_start, peak_of(state, agent)
    day_pnl = drawdown_pct = None
    if equity is not None:
        day_pnl = ZERO if start is None else equity - start
        drawdown_pct = 0.0
        if peak is not None and equity < peak:
            drawdown_pct = round(float(100 * (peak - equity) / peak), 6) if peak > 0 else 100.0
    return AccountFigures(
        currency=value.currency,
        equity=equity,
        unrealized_pnl=value.unrealized_pnl,
        exposure=value.exposure,
        day_pnl=day_pnl,
        drawdown_pct=drawdown_pct,
        unpriced=value.unpriced,
        unmarked=[
            trade.key
            for trade, mark in value.marks
            if mark.source != "tick" and priced_market(state, trade.symbol) is None
        ],
    )


def peak_of(state: DeskState, agent: AgentRecord) -> Decimal | None:
    """Gives the peak, with the best that a sole holding has done since the last valuation."""
    peak, sole = agent.account.peak, agent.account.sole
    if peak is None or sole is None:
        return peak
    seen = state.markets[sole.symbol].closes[agent.name]
    if not seen.high:
        return peak
    best = exact(seen.high if sole.slope > 0 else seen.low)
    return max(peak, sole.equity + sole.slope * (best - sole.price))


def revalue(step: FoldStep, agent: AgentRecord, *, starts_day: bool = False) -> None:
    """Brings the peak and the day's start up to date, and tells the other rules."""
    if not step.values_accounts:
        return
    state, account = step.state, agent.account
    account.peak = peak_of(state, agent)
    _unwatch(state, agent)
    value = Valuation(state, agent)
    sources = [trade.symbol for trade, _ in value.marks]
    sources += [pair for rate in value.rates.values() if rate for pair in rate.pairs]
    is_sound = not any(is_doubted(state, symbol) for symbol in sources)
    if value.equity is not None:
        _update(state, agent, value, value.equity, is_sound)
    account.before = None
    account.is_active = not starts_day
    if starts_day:
        account.day_start = value.equity
    else:
        set_timer(state, (state.clock // DAY + 1) * DAY - 1, "day", agent.name)
    step.dispatch(Revalued(agent, _figures(state, agent, value)))
    # Until the day's first price has set the timer, no band is left that could hide it.
    _watch(step, agent, value, sources, is_sound and not starts_day)


def reset_peak(step: FoldStep, agent: AgentRecord) -> None:
    """Measures the drawdown from the present equity on."""
    agent.account.peak, agent.account.share_of_peak = None, Decimal(1)
    revalue(step, agent)


def _update(
    state: DeskState, agent: AgentRecord, value: Valuation, equity: Decimal, is_sound: bool
) -> None:
    account = agent.account
    flow = value.total(account.unvalued)
    if flow is None:  # An asset came and went again before it had a price.
        flow = ZERO
    account.unvalued.clear()
    account.paid_in += flow
    if account.day_start is None:
        account.day_start = equity - _made_today(state, agent, value)
    else:
        account.day_start += flow if account.before is None else equity - account.before
    if account.peak is None:
        account.peak = equity / account.share_of_peak
        account.share_of_peak = Decimal(1)
    elif flow:
        account.peak = peak_after(account.peak, equity - flow, equity)
    if is_sound and equity > account.peak:
        account.peak = equity


def peak_after(peak: Decimal, before: Decimal, after: Decimal) -> Decimal:
    """Scales the peak with money that came or went, so that the drawdown stays what it was."""
    if before >= peak or after <= 0 < before:
        return after
    return peak * after / before if before > 0 else peak + after - before


def _made_today(state: DeskState, agent: AgentRecord, value: Valuation) -> Decimal:
    """Gives what is known of the day's P&L, for a day that began with no known equity."""
    today = state.clock // DAY
    made = dict(agent.day_realized) if agent.day == today else {}
    for trade, mark in value.marks:
        if trade.opened_at // DAY == today:
            credit(made, trade.contract.currency, unrealized_pnl(trade, mark))
    return value.total(made) or ZERO


# Facts


def on_agent(step: FoldStep, fact: Agent) -> None:
    """Other cash is a transfer. Another currency keeps the drawdown, and restarts the day."""
    agent = step.agent(fact.agent)
    account, was = agent.account, currency_of(agent)
    currency = normal_asset(fact.currency) if fact.currency else account.currency
    if currency and was not in (None, UNKNOWN_QUOTE, currency):
        _start_over(step.state, agent)
    account.currency = currency
    credit(account.unvalued, UNKNOWN_QUOTE, fact.cash - agent.cash)
    agent.cash = fact.cash
    revalue(step, agent)


def on_transfer(step: FoldStep, fact: Transfer) -> None:
    agent, asset = step.agent(fact.agent), normal_asset(fact.asset)
    account = agent.account
    if not is_coin(asset):
        account.first_paid = account.first_paid or asset
        credit(account.transfers, asset, fact.amount)
        credit(account.unvalued, asset, fact.amount)
    revalue(step, agent)


def _start_over(state: DeskState, agent: AgentRecord) -> None:
    account, equity, peak = agent.account, Valuation(state, agent).equity, peak_of(state, agent)
    if equity is not None and peak is not None and 0 < equity < peak:
        account.share_of_peak = equity / peak
    account.peak = account.day_start = account.before = None


def before_booking(step: FoldStep, fact: Fill | Position | Funding | Income) -> None:
    """What is dated before today is no part of today's P&L, and nor is an opening balance."""
    state, agent = step.state, step.agent(fact.agent)
    account = agent.account
    if isinstance(fact, Fill | Position):
        _note_first_trade(state, agent, fact.symbol, fact.currency if type(fact) is Fill else None)
    elif type(fact) is Income:
        account.first_paid = account.first_paid or normal_asset(fact.asset)
    if account.peak is None:
        revalue(step, agent)
    opens = type(fact) is Position and not agent.trades_in(fact.symbol)
    if opens or step.at // DAY < state.clock // DAY:
        account.before = Valuation(state, agent).equity


def _note_first_trade(
    state: DeskState, agent: AgentRecord, symbol: str, stated: str | None = None
) -> None:
    account = agent.account
    if account.first_traded is None:
        currency = normal_asset(stated or "") or contract_of(state, symbol, agent.name).currency
        if currency != UNKNOWN_QUOTE and not is_coin(currency):
            if not account.currency and currency_of(agent) not in (None, UNKNOWN_QUOTE, currency):
                _start_over(state, agent)
            account.first_traded = currency


def on_booked(step: FoldStep, booked: Booked) -> None:
    _note_first_trade(step.state, booked.agent, booked.fill.symbol)
    note_fill(step, booked)
    revalue(step, booked.agent)


def note_fill(step: FoldStep, booked: Booked) -> None:
    fill = booked.fill
    for trade in booked.agent.trades_in(fill.symbol):
        if fill.price and (trade.last_fill is None or trade.last_fill[0] <= step.at):
            trade.last_fill = step.at, fill.price


def on_restated(step: FoldStep, restated: Restated) -> None:
    """The gain or loss that an opening balance brings along is no drawdown either."""
    agent, account = restated.agent, restated.agent.account
    if not restated.held and account.before is not None:
        equity = Valuation(step.state, agent).equity
        credit(account.unvalued, UNKNOWN_QUOTE, ZERO if equity is None else equity - account.before)
    revalue(step, agent)


def after_booking(step: FoldStep, fact: Fill | Funding | Income) -> None:
    """Values the account, unless the fill's booking has done so."""
    agent = step.agent(fact.agent)
    if type(fact) is not Fill or agent.account.before is not None:
        revalue(step, agent)


def on_terms(step: FoldStep, fact: Instrument | Split) -> None:
    market = step.state.markets.get(fact.symbol)
    for name in list(market.holders) if market else ():
        _note_first_trade(step.state, step.agent(name), fact.symbol)
        revalue(step, step.agent(name))


def on_midnight(step: FoldStep, name: str) -> None:
    revalue(step, step.agent(name), starts_day=True)


# Prices


def on_first_price(step: FoldStep, market: Market) -> None:
    """A new pair may price what was unpriced, or give a better route."""
    if add_pair(step.state, market.symbol):
        for name in list(step.state.converting):
            reprice(step, step.agent(name))


def on_price(step: FoldStep, market: Market, price: float) -> None:
    if market.band[0] < price < market.band[1]:
        return
    for name in [name for name, (low, high) in market.bands.items() if not low < price < high]:
        reprice(step, step.agent(name))
    lows, highs = zip(ANY_PRICE, *market.bands.values(), strict=True)
    market.band = max(lows), min(highs)


def reprice(step: FoldStep, agent: AgentRecord) -> None:
    # The bar that ends at midnight belongs to the day before, though the clock has left that.
    is_past = step.at <= step.state.clock // DAY * DAY
    revalue(step, agent, starts_day=is_past and not agent.account.is_active)


def _unwatch(state: DeskState, agent: AgentRecord) -> None:
    account = agent.account
    for symbol in account.watched:
        state.markets[symbol].bands.pop(agent.name, None)
    if account.sole is not None:
        del state.markets[account.sole.symbol].closes[agent.name]
    account.watched, account.sole = [], None
    state.converting.pop(agent.name, None)


def _watch(
    step: FoldStep, agent: AgentRecord, value: Valuation, sources: list[str], may_rest: bool
) -> None:
    state, account, equity = step.state, agent.account, value.equity
    if value.rates:
        state.converting[agent.name] = None
    room: Decimal | None = ZERO
    if may_rest and equity is not None and account.peak is not None:
        rooms = [] if account.floor is None or equity <= account.floor else [equity - account.floor]
        if not _watch_sole(step, agent, value, equity):
            rooms.append(account.peak - equity)
        room = min(rooms, default=None)
    elif may_rest:
        room = None  # Only a new pair can make its equity known.
    if room is None:
        return
    factor = _tolerance(value, room) if room else 1.0
    unticked = {trade.symbol for trade, mark in value.marks if mark.source != "tick"}
    account.watched = sources
    for symbol in sources:
        market, priced = step.market(symbol), priced_market(state, symbol)
        band = NO_PRICE
        if priced and priced.price and room and symbol not in unticked:
            band = priced.price / factor, priced.price * factor
        market.bands[agent.name] = band
        market.band = max(band[0], market.band[0]), min(band[1], market.band[1])


def _watch_sole(step: FoldStep, agent: AgentRecord, value: Valuation, equity: Decimal) -> bool:
    """Where equity is linear in one price, the range of that price tells its peak later on."""
    if len(value.marks) != 1 or value.rates:
        return False
    [(trade, mark)] = value.marks
    if trade.contract.inverse or mark.source != "tick":
        return False
    slope = trade.signed_quantity * trade.contract.multiplier
    agent.account.sole = SoleHolding(trade.symbol, equity, mark.price, slope)
    ranges.begin(step.market(trade.symbol).closes, agent.name)
    return True


def _tolerance(value: Valuation, room: Decimal) -> float:
    """Gives a factor by which every price may move while equity moves by less than `room`.

    Equity is a sum of terms, each a product of up to n prices or their inverses. With x as the
    room over the terms' total size, (1 + x / (1 + x) / n) ** n stays under 1 + x.
    """
    size = ZERO
    for asset in value.rates:
        size += abs(value.balances.get(asset, ZERO)) * (value.rate(asset) or ZERO)
    for trade, mark in value.marks:
        currency = trade.contract.currency
        terms = value_of(trade.contract, trade.quantity, mark.price) if mark.price else ZERO
        if currency in value.rates:
            terms += trade.cost + abs(trade.entry_fees)
        size += terms * (value.rate(currency) or ZERO)
    return 1 + _BAND_MARGIN * float(room / (room + size)) / (3 if value.rates else 1)
