"""An endpoint calls an OpenAI-compatible model, with a hard time limit."""

import asyncio
import json
import logging
import re
import time
from contextlib import ExitStack, suppress
from typing import Self

import httpx
from anyio.from_thread import start_blocking_portal
from pydantic import ValidationError

from .. import __version__
from ..processors.core.wording import one_line
from ..schemas.errors import BadInput
from ..schemas.retry_after import retry_after_s
from .completions import Completion
from .dialect import Dialect, Request
from .failures import Failure
from .prices import Prices, is_local
from .settings import ModelSettings

_REPLY_BYTES = 1024 * 1024
_ERROR_CHARS = 600
_WAITS = 3
_BUSY = (429, 503)
_TURNED_DOWN = (400, 404, 422)  # OpenRouter answers 404 when no provider takes a parameter.
_GAVE_UP = (408, 502, 504, 524)  # Behind a gateway the model may have run on, and be billed.
_SHORTEST_SECRET = 4
_SECRET_PREFIX_CHARS = 8
_HEADER = re.compile(r"([\w-]+) *: *([!-~][ -~]*)", re.ASCII)

_logger = logging.getLogger(__name__)


class Unbilled(Failure):
    """The endpoint never took the call on, so it cost nothing."""


class Endpoint:
    """Threads may share an endpoint. Leaving its `with` block cancels the calls in flight."""

    def __init__(self, settings: ModelSettings) -> None:
        if not settings.llm_url or not settings.llm_model:
            raise BadInput(
                "the advisor needs a model; set both HOTSTOVE_LLM_URL and HOTSTOVE_LLM_MODEL"
            )
        self.model = settings.llm_model
        self.dialect = Dialect.of(settings)
        self._url = _completions_url(settings.llm_url)
        self.prices = Prices(settings, self._url.host)
        self._key = _key_of(settings)
        self._own_headers = _headers_of(settings)
        self._max_tokens = settings.llm_max_tokens
        self._suggested = {self.dialect}

    def __enter__(self) -> Self:
        self._tls = httpx.create_ssl_context()
        # Only a cancelled coroutine has a hard limit: a socket's timeout restarts with each byte.
        self._stack = ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._stack.callback(self._portal.call, self._portal.stop, True)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def redacted(self, text: str) -> str:
        """Makes text fit to record: valid Unicode, and without a key or header that was echoed."""
        key = self._key
        if len(key) >= _SHORTEST_SECRET:
            # A message that quotes a reply may have cut the key short.
            for length in range(len(key), min(len(key), _SECRET_PREFIX_CHARS) - 1, -1):
                text = text.replace(key[:length], "[key]")
        for value in self._own_headers.values():
            if len(secret := value.split()[-1]) > _SECRET_PREFIX_CHARS:
                text = text.replace(secret, "[header]")
        return text.encode(errors="replace").decode()

    def complete(
        self, request: Request, dialect: Dialect, timeout_s: float
    ) -> tuple[Completion, Dialect]:
        """Gives the completion, and the dialect in which the endpoint took the request."""
        body, dialect = self._portal.call(self._call, request, dialect, timeout_s)
        if dialect not in self._suggested:
            self._suggested.add(dialect)
            _logger.warning(
                "The model at %s turned a request down, and took a plainer one. If it always "
                "does, set %s",
                self._url.host,
                dialect.settings_beside(self.dialect),
            )
        try:
            return Completion.model_validate_json(body), dialect
        except ValidationError:
            # Some gateways report a spent quota this way, with the status 200.
            cause = f"it is no chat completion: {self._excerpt(body)}"
            raise Failure("unreadable_reply", cause) from None

    async def _call(
        self, request: Request, dialect: Dialect, timeout_s: float
    ) -> tuple[bytes, Dialect]:
        headers = {"content-type": "application/json", "user-agent": f"hotstove/{__version__}"}
        if self._key:
            headers["authorization"] = f"Bearer {self._key}"
        try:
            client = httpx.AsyncClient(
                headers=headers | self._own_headers,
                verify=self._tls,
                timeout=None,
                # On its way to another host httpx drops the key, but no other header.
                follow_redirects=not self._own_headers,
                trust_env=not is_local(self._url.host),  # A proxy would get the key in the clear.
            )
        except (ImportError, ValueError) as error:
            detail = f"the environment's proxy cannot be used ({type(error).__name__})"
            raise Unbilled("unreachable", f"{detail}; name an HTTP proxy") from None
        try:
            async with asyncio.timeout(timeout_s), client:
                return await self._negotiate(client, request, dialect, time.monotonic() + timeout_s)
        except TimeoutError:
            raise Failure("timeout", "the model did not answer in the time left") from None
        except httpx.HTTPError as error:
            failure = Unbilled if isinstance(error, httpx.ConnectError) else Failure
            why = self._excerpt(f"{type(error).__name__} {error}".encode())
            detail = f"no answer from {self._url.host} ({why}); check HOTSTOVE_LLM_URL"
            raise failure("unreachable", detail) from None

    async def _negotiate(
        self, client: httpx.AsyncClient, request: Request, dialect: Dialect, deadline_s: float
    ) -> tuple[bytes, Dialect]:
        errors: dict[str, None] = {}
        waits = 0
        while True:  # until the waits and the dialects run out
            response, body = await self._post(client, request, dialect)
            if response.is_success:
                return body, dialect
            status, wait_s = response.status_code, retry_after_s(response.headers)
            # A refusal of the key tends to quote part of it.
            said = "check HOTSTOVE_LLM_KEY" if status == 401 else self._excerpt(body)
            errors[f"HTTP {status} from {self._url.host}: {said}"] = None
            has_time = wait_s is not None and time.monotonic() + wait_s < deadline_s
            if status in _BUSY and has_time and waits < _WAITS:
                waits += 1
                await asyncio.sleep(wait_s or 0)
            elif status in _TURNED_DOWN and (plainer := dialect.after_refusal(request, said)):
                dialect = plainer
            else:
                failure = Failure if status in _GAVE_UP else Unbilled
                raise failure("http_error", "; then ".join(errors))

    async def _post(
        self, client: httpx.AsyncClient, request: Request, dialect: Dialect
    ) -> tuple[httpx.Response, bytes]:
        sent = json.dumps({"model": self.model, **dialect.parameters(request, self._max_tokens)})
        body = bytearray()
        async with client.stream("POST", self._url, content=sent) as response:
            async for part in response.aiter_bytes():
                body += part
                if len(body) > _REPLY_BYTES:
                    raise Failure("unreadable_reply", "the reply is larger than 1 MiB")
        return response, bytes(body)

    def _excerpt(self, body: bytes) -> str:
        """Quotes the body itself, since each endpoint puts the cause in another field."""
        return one_line(self.redacted(body.decode(errors="replace")).strip(), _ERROR_CHARS)


def _completions_url(base: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(base)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return url.copy_with(path=f"{url.path.rstrip('/')}/chat/completions")
    raise BadInput("HOTSTOVE_LLM_URL is no HTTP address; write it like http://localhost:11434/v1")


def _key_of(settings: ModelSettings) -> str:
    key = settings.llm_key.get_secret_value().strip() if settings.llm_key else ""
    if not (key.isascii() and key.isprintable()):
        raise BadInput("HOTSTOVE_LLM_KEY holds characters that no key has; copy it again")
    return key


def _headers_of(settings: ModelSettings) -> dict[str, str]:
    lines = settings.llm_headers.get_secret_value().splitlines() if settings.llm_headers else []
    headers = {}
    for number, line in enumerate(map(str.strip, lines), start=1):
        if found := _HEADER.fullmatch(line):
            headers[found[1].lower()] = found[2]
        elif line:
            raise BadInput(f"HOTSTOVE_LLM_HEADERS, line {number}: write it like `Name: value`")
    return headers
