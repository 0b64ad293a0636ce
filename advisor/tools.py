"""The model's six tools answer from what the review carries, and never from the network."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..schemas.decisions import Review
from ..schemas.errors import BadInput
from ..schemas.jsonl import parse_json
from ..schemas.symbols import base_of, normal_symbol
from .failures import Failure
from .replies import ToolCall


@dataclass(frozen=True)
class Tool:
    """`weight` names its key in the advisor's policy. `opening` answers are in the prompt."""

    about: str
    weight: str
    opening: bool


TOOLS = {
    "get_price": Tool("the latest quote and the reference price", "price_weight", True),
    "get_sentiment": Tool("market mood, funding and the macro regime", "sentiment_weight", True),
    "get_whale_activity": Tool("which way large trades lean", "whale_weight", False),
    "get_technical": Tool("EMAs, RSI, MACD, volatility and returns", "technical_weight", True),
    "get_liquidity": Tool("the order book's spread and imbalance", "liquidity_weight", True),
    "get_news": Tool("recent headlines", "news_weight", False),
}

_PARAMETERS = {
    "type": "object",
    "properties": {"symbol": {"type": "string", "description": "By default, the signal's"}},
    "additionalProperties": False,
}
DECLARATIONS = [
    {
        "type": "function",
        "function": {"name": name, "description": tool.about, "parameters": _PARAMETERS},
    }
    for name, tool in TOOLS.items()
]


def run_tool(call: ToolCall, review: Review) -> str:
    if call.name not in TOOLS:
        raise Failure("unknown_tool", f"the model called {call.name!r}, which is no tool")
    asked = normal_symbol(_symbol_argument(call) or review.symbol)
    if asked.upper() not in (review.symbol.upper(), base_of(review.symbol).upper()):
        return f"Nothing: this review holds data on {review.symbol} only."
    return review.tools.get(call.name, "Nothing: the desk had no such data at the signal.")


def _symbol_argument(call: ToolCall) -> str | None:
    arguments = call.arguments
    try:
        if isinstance(arguments, str):
            arguments = parse_json(arguments.strip() or "{}")
    except BadInput as error:
        raise Failure("bad_arguments", f"the arguments of {call.name} are {error}") from None
    if arguments is None:
        return None
    if isinstance(arguments, dict) and arguments.keys() <= {"symbol"}:
        symbol = arguments.get("symbol")
        if isinstance(symbol, str | None):
            return symbol
    raise Failure("bad_arguments", f"{call.name} takes one optional argument, the text `symbol`")


def market_data(review: Review) -> dict[str, float]:
    """Gives every number that the tools hold, under keys like `technical.rsi`."""
    answers = {name.removeprefix("get_"): json.loads(text) for name, text in review.tools.items()}
    return dict(_numbers(answers, ""))


def _numbers(tree: dict[str, Any], prefix: str) -> Iterator[tuple[str, float]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _numbers(value, f"{prefix}{key}.")
        elif isinstance(value, int | float) and math.isfinite(value):
            yield f"{prefix}{key}", float(value)
