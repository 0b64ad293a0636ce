"""Prices say what a call to the model has cost, and the most that the next one can."""

import json
from decimal import Decimal
from ipaddress import ip_address

from ..schemas.amounts import ZERO
from ..schemas.clock import now
from ..schemas.errors import BadInput
from ..schemas.times import DAY
from .completions import Usage
from .dialect import Request
from .settings import ModelSettings

_TEMPLATE_TOKENS = 512
# xAI's limit leaves out reasoning, and no parameter bounds it. To write this many tokens in the
# default 30 seconds, a model needs over 500 a second.
_GROK_REASONING_TOKENS = 16_384


class Prices:
    def __init__(self, settings: ModelSettings, host: str) -> None:
        self._input, self._output = _per_million(settings, host)
        reasoning = settings.llm_reasoning_tokens
        if reasoning is None:
            is_grok = "grok" in (settings.llm_model or "").lower()
            reasoning = _GROK_REASONING_TOKENS if is_grok else 0
        self._expected_tokens = settings.llm_max_tokens + reasoning
        self._overrun = (0, 0)  # a UTC day, and its longest reply beyond what was expected

    @property
    def reply_tokens(self) -> int:
        """An endpoint that has overrun today is trusted to stay within twice that, and no less."""
        day, tokens = self._overrun
        return 2 * tokens if day == now() // DAY else self._expected_tokens

    def worst_usd(self, request: Request) -> Decimal:
        """Gives the most that a call can cost: no tokenizer makes more tokens than bytes."""
        sent = json.dumps([request.messages, request.tools, request.reply_schema])
        return self._cost_usd(len(sent) + _TEMPLATE_TOKENS, self.reply_tokens)

    def billed_usd(self, usage: Usage) -> Decimal:
        """Prices a call that was made, and learns from it if it overran."""
        if usage.written_tokens > self._expected_tokens:
            self._overrun = max(self._overrun, (now() // DAY, usage.written_tokens))
        return self._cost_usd(usage.prompt_tokens, usage.written_tokens)

    def _cost_usd(self, tokens_in: int, tokens_out: int) -> Decimal:
        return (tokens_in * self._input + tokens_out * self._output) / 1_000_000


def _per_million(settings: ModelSettings, host: str) -> tuple[Decimal, Decimal]:
    sent, written = settings.llm_input_price, settings.llm_output_price
    if sent is not None and written is not None:
        return sent, written
    if sent is None and written is None and is_local(host):
        return ZERO, ZERO
    raise BadInput(
        f"the model at {host} has no price, so its dollar caps could not hold; set both "
        "HOTSTOVE_LLM_INPUT_PRICE and HOTSTOVE_LLM_OUTPUT_PRICE, in US dollars per million "
        "tokens (0 for a server of your own)"
    )


def is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
