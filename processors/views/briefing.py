"""The advisor's tools answer with the desk as it stands, for one symbol."""

import json
from heapq import nlargest
from itertools import islice
from typing import Any

from ...schemas.knowledge import Knowledge
from ...schemas.symbols import base_of, unwrapped
from ..core.state import DeskState
from ..core.wording import defused, moment
from ..knowledge.chunks import chunk_of, chunks_of
from ..market import indicators
from ..market.prices import priced_market, warm_series

_HEADLINES = 8
_VALUES = 20


def intel_score(state: DeskState) -> float | None:
    """Gives the intel score from -1 (bearish) to 1, or else Fear & Greed on that scale."""
    score, mood = (chunk_of(state, "intel_feed", key) for key in ("score", "fear_greed"))
    if score and "score" in score.values:
        return max(-1.0, min(1.0, score.values["score"]))
    if mood and "index" in mood.values:
        return max(-1.0, min(1.0, (mood.values["index"] - 50) / 50))
    return None


def latest_news(state: DeskState, count: int, asset: str | None = None) -> list[Knowledge]:
    """Gives the newest headlines, those about the asset first."""

    def weight(chunk: Knowledge) -> tuple[bool, int, int]:
        return any(unwrapped(tag) == asset for tag in chunk.tags), chunk.known_at, chunk.seq

    return nlargest(count, chunks_of(state, "news_feed"), key=weight)


def tool_answers(state: DeskState, symbol: str) -> dict[str, str]:
    def chunks(**places: tuple[str, str]) -> dict[str, Any]:
        found = {name: chunk_of(state, *place) for name, place in places.items()}
        return {name: _shown(chunk) for name, chunk in found.items() if chunk}

    score = intel_score(state)
    news = latest_news(state, _HEADLINES, unwrapped(base_of(symbol)))
    answers = {
        "get_price": _quote(state, symbol)
        | chunks(reference=("intel_feed", f"reference:{symbol}")),
        "get_sentiment": ({} if score is None else {"score": score})
        | chunks(
            fear_greed=("intel_feed", "fear_greed"),
            funding=("intel_feed", f"funding:{symbol}"),
            macro=("macro_feed", "regime"),
        ),
        "get_whale_activity": chunks(whales=("whale_feed", symbol)),
        "get_technical": _technical(state, symbol),
        "get_liquidity": chunks(order_book=("orderbook_feed", symbol)),
        "get_news": {"headlines": [_shown(chunk) for chunk in news]} if news else {},
    }
    return {
        tool: json.dumps(answer, ensure_ascii=False) for tool, answer in answers.items() if answer
    }


def _shown(chunk: Knowledge) -> dict[str, Any]:
    values = dict(islice(chunk.values.items(), _VALUES))
    return {**values, "quoted_text": defused(chunk.text), "known_at": moment(chunk.known_at)}


def _quote(state: DeskState, symbol: str) -> dict[str, Any]:
    market = priced_market(state, symbol)
    if market is None:
        return {}
    tick = market.series[market.priced_by].last
    quote = {"price": tick.price, "bid": tick.bid, "ask": tick.ask, "time": moment(tick.time)}
    return {name: value for name, value in quote.items() if value is not None}


def _technical(state: DeskState, symbol: str) -> dict[str, Any]:
    series, policy = warm_series(state, symbol), state.policy.market
    if series is None:
        return {}
    bars = series.indicators
    figures = {
        "ema_fast": bars.ema_fast,
        "ema_slow": bars.ema_slow,
        "moving_average": indicators.moving_average(bars, policy.average),
        "rsi": indicators.rsi(bars),
        "macd": indicators.macd(bars),
        "macd_signal": bars.macd_signal,
        "volatility_pct": 100 * indicators.volatility(bars),
        "return_short_pct": 100 * indicators.return_over(bars, policy.short_span),
        "return_middle_pct": 100 * indicators.return_over(bars, policy.middle_span),
        "return_long_pct": 100 * indicators.return_over(bars, policy.long_span),
        "relative_volume": indicators.relative_volume(bars),
    }
    return {
        "interval_s": series.last.interval_s or policy.sample_s,
        **{name: float(f"{value:.6g}") for name, value in figures.items()},
    }
