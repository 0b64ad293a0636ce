"""An endpoint calls an OpenAI-compatible model, with a hard time limit and known prices."""

import asyncio
import json
from contextlib import ExitStack
from dataclasses import dataclass, field
from decimal import Decimal
from ipaddress import ip_address
from typing import Any, Self
from urllib.parse import urlsplit

import httpx2
import openai
from anyio.from_thread import start_blocking_portal
from pydantic import ValidationError

from ..schemas.amounts import ZERO
from ..schemas.errors import BadInput
from .completions import Completion
from .failures import Failure
from .settings import ModelSettings

_REPLY_BYTES = 1024 * 1024
_TEMPLATE_TOKENS = 512
_SHORTEST_SECRET = 4
_KEY_PREFIX_CHARS = 8
# The parameters that we can do without, and the word by which an endpoint turns each down.
_OPTIONAL = {
    "max_tokens": "max_completion_tokens",
    "tools": "tool",
    "response_format": "response_format",
}


@dataclass(frozen=True)
class Request:
    """`reply_schema` holds the model to a shape wherever `tools` are not offered natively."""

    messages: list[dict[str, Any]]
    reply_schema: dict[str, Any]
    tools: list[dict[str, Any]] = field(default_factory=list)


class Unbilled(Failure):
    """The endpoint never took the call on, so it cost nothing."""


class Endpoint:
    """Threads may share an endpoint. Leaving its `with` block cancels the calls in flight."""

    def __init__(self, settings: ModelSettings) -> None:
        if not settings.llm_url or not settings.llm_model:
            raise BadInput("the advisor needs both HOTSTOVE_LLM_URL and HOTSTOVE_LLM_MODEL")
        self.model = settings.llm_model
        self._url = settings.llm_url
        self._host = _host_of(settings.llm_url)
        self._input_price, self._output_price = _prices(settings, self._host)
        self._key = _key_of(settings)
        self._max_tokens = settings.llm_max_tokens
        self._unsupported = set() if settings.llm_native_tools else {"tools"}

    def __enter__(self) -> Self:
        # Only a cancelled coroutine has a hard limit: a socket's timeout restarts with each byte.
        self._stack = ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._stack.callback(self._portal.call, self._portal.stop, True)
        # With no key the SDK would send OPENAI_API_KEY, which belongs to another endpoint.
        self._client = openai.AsyncOpenAI(
            base_url=self._url, api_key=self._key or "none", max_retries=0, timeout=None
        )
        self._stack.callback(self._portal.call, self._client.close)
        self._completions = self._client.chat.completions.with_streaming_response
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def cost_usd(self, tokens_in: int, tokens_out: int) -> Decimal:
        return (tokens_in * self._input_price + tokens_out * self._output_price) / 1_000_000

    def ceiling_usd(self, request: Request) -> Decimal:
        """Gives the most that a call can cost: no tokenizer makes more tokens than bytes."""
        sent = json.dumps([request.messages, request.tools, request.reply_schema])
        return self.cost_usd(len(sent) + _TEMPLATE_TOKENS, self._max_tokens)

    def redacted(self, text: str) -> str:
        """Makes text fit to record: valid Unicode, and without the key if it was echoed."""
        key = self._key
        if len(key) >= _SHORTEST_SECRET:
            # A message that quotes a reply may have cut the key short.
            for length in range(len(key), min(len(key), _KEY_PREFIX_CHARS) - 1, -1):
                text = text.replace(key[:length], "[key]")
        return text.encode(errors="replace").decode()

    def complete(self, request: Request, timeout_s: float) -> Completion:
        body = self._portal.call(self._post, request, timeout_s)
        try:
            return Completion.model_validate_json(body)
        except ValidationError:
            # Some gateways report a spent quota this way, with the status 200.
            sent = self.redacted(body.decode(errors="replace"))[:300]
            raise Failure("unreadable_reply", f"it is no chat completion: {sent}") from None

    async def _post(self, request: Request, timeout_s: float) -> bytes:
        try:
            async with asyncio.timeout(timeout_s):
                return await self._negotiate(request)
        except TimeoutError:
            raise Failure("timeout", "the model did not answer in the time left") from None
        except openai.APIStatusError as error:
            # A refusal of the key tends to quote part of it.
            said = "check HOTSTOVE_LLM_KEY" if error.status_code in (401, 403) else error.message
            detail = f"HTTP {error.status_code} from {self._host}: {self.redacted(said)[:300]}"
            raise Unbilled("http_error", detail) from None
        except (openai.APIError, httpx2.HTTPError) as error:
            if self._client.is_closed():  # We hung up, so the endpoint is not to blame.
                raise asyncio.CancelledError from None
            failure = Unbilled if isinstance(error.__cause__, httpx2.ConnectError) else Failure
            detail = f"no answer from {self._host}; check that HOTSTOVE_LLM_URL is being served"
            raise failure("unreachable", detail) from None

    async def _negotiate(self, request: Request) -> bytes:
        """Sends the request, and again without a parameter that the endpoint turns down."""
        for _ in _OPTIONAL:
            parameters = self._parameters(request)
            try:
                return await self._send(parameters)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                said = error.message.lower()
                named = [p for p, word in _OPTIONAL.items() if p in parameters and word in said]
                if not named:
                    raise
                self._unsupported.add(named[0])
        return await self._send(self._parameters(request))

    def _parameters(self, request: Request) -> dict[str, Any]:
        limit = "max_completion_tokens" if "max_tokens" in self._unsupported else "max_tokens"
        parameters = {"model": self.model, "messages": request.messages, limit: self._max_tokens}
        # Never both: under Ollama a response format suppresses tool calls.
        if request.tools and "tools" not in self._unsupported:
            parameters["tools"] = request.tools
        elif "response_format" not in self._unsupported:
            schema = {"name": "reply", "schema": request.reply_schema}
            parameters["response_format"] = {"type": "json_schema", "json_schema": schema}
        return parameters

    async def _send(self, parameters: dict[str, Any]) -> bytes:
        body = bytearray()
        async with self._completions.create(**parameters) as response:
            async for part in response.iter_bytes():
                body += part
                if len(body) > _REPLY_BYTES:
                    raise Failure("unreadable_reply", "the reply is larger than 1 MiB")
        return bytes(body)


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise BadInput("HOTSTOVE_LLM_URL is no HTTP address; write it like http://localhost:11434/v1")


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _prices(settings: ModelSettings, host: str) -> tuple[Decimal, Decimal]:
    sent, written = settings.llm_input_price, settings.llm_output_price
    if sent is not None and written is not None:
        return sent, written
    if sent is None and written is None and _is_local(host):
        return ZERO, ZERO
    raise BadInput(
        f"the model at {host} has no price, so its dollar caps could not hold; set both "
        "HOTSTOVE_LLM_INPUT_PRICE and HOTSTOVE_LLM_OUTPUT_PRICE, in US dollars per million "
        "tokens (0 for a server of your own)"
    )


def _key_of(settings: ModelSettings) -> str:
    key = settings.llm_key.get_secret_value().strip() if settings.llm_key else ""
    if not (key.isascii() and key.isprintable()):
        raise BadInput("HOTSTOVE_LLM_KEY holds characters that no key has; copy it again")
    return key
