"""Only this module sees the URLs. They hold secrets, so others know one by number and scheme."""

import logging
import re
import threading
from concurrent.futures import Future
from contextvars import ContextVar
from hashlib import scrypt

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType, OverflowMode
from apprise.utils.parse import parse_urls

from ....schemas.errors import BadInput
from ...settings import Settings
from .outbox import Message

MAX_URLS = 10

# Their records quote URLs, paths and replies, as do Apprise's own.
_TALKATIVE_LOGGERS = ("urllib3", "oauthlib", "requests_oauthlib")
_overheard = ContextVar[list[str]]("overheard")  # what Apprise has logged of this thread's send
# Apprise gives a cause only in its log. No word of that is passed on, but for a status code.
_CAUSES = {
    r"(?:error|status|code)[=: ]+([1-5]\d\d)\b": r"it answered with status \1",
    r"Connection refused": "the connection was refused",
    r"timed out": "it did not answer in time",
    r"Failed to resolve|Name or service not known|name resolution": "its host was not found",
    r"SSL": "the TLS handshake failed",
    r"Authentication": "the login was refused",
    r"Connection": "the connection failed",
}


class Endpoint:
    def __init__(self, number: int, url: str) -> None:
        # With a timeout of its own, Apprise would send on a thread that holds up the exit.
        asset = AppriseAsset(app_id="hotstove", async_mode=False, service_timeout=0)
        service = Apprise.instantiate(url, asset)
        if service is None:
            raise BadInput(
                f"setting alert_urls: Apprise cannot use URL {number}; "
                "see docs/alerts.md for the form that each service takes"
            )
        if service.overflow_mode == OverflowMode.UPSTREAM:  # It would be refused for ever.
            service.overflow_mode = OverflowMode.TRUNCATE
        self.number, self.scheme = number, url.partition("://")[0].lower()
        # The log keeps this, so it is short, and slow to test guesses against.
        self.key = scrypt(url.encode(), salt=b"hotstove", n=2**13, r=8, p=1, dklen=4).hex()
        self._apprise = Apprise(service, asset)

    def __str__(self) -> str:
        return f"URL {self.number} ({self.scheme})"

    def send(self, message: Message) -> Future[str | None]:
        """Sends on a thread that nothing waits for. The result is why it failed, or None."""
        result: Future[str | None] = Future()
        threading.Thread(
            target=lambda: result.set_result(self._failure_of(message)), name="alert", daemon=True
        ).start()
        return result

    def _failure_of(self, message: Message) -> str | None:
        said: list[str] = []
        _overheard.set(said)
        try:
            result = self._apprise.notify(
                message.body, message.title, NotifyType.WARNING, NotifyFormat.TEXT
            )
        except Exception as error:  # Its text may quote the URL.
            return f"Apprise raised {type(error).__name__}"
        if result:
            return None
        for pattern, cause in _CAUSES.items():
            if found := re.search(pattern, "\n".join(said)):
                return found.expand(cause)
        return "the service did not take it"


def endpoints_of(settings: Settings) -> list[Endpoint]:
    """Raises `BadInput` for a URL that cannot be used. One that is given twice counts once."""
    _mute_libraries()
    given = settings.alert_urls.get_secret_value() if settings.alert_urls else ""
    urls = [url for word in given.split() for url in parse_urls(word)]  # type: ignore[no-untyped-call]
    if not 0 < len(urls) <= MAX_URLS:
        raise BadInput(
            f"setting alert_urls: give 1 to {MAX_URLS} URLs, separated by spaces, in "
            "HOTSTOVE_ALERT_URLS or hotstove.toml; docs/alerts.md has examples"
        )
    return [Endpoint(n, url) for n, url in enumerate(urls, 1) if url not in urls[: n - 1]]


def _mute_libraries() -> None:
    for name in _TALKATIVE_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    logger = logging.getLogger("apprise")
    logger.setLevel(logging.DEBUG)
    logger.addFilter(_overhear)
    logger.propagate = False  # A filter does not see the records of the loggers below.


def _overhear(record: logging.LogRecord) -> bool:
    if record.levelno >= logging.WARNING or "Exception" in str(record.msg):
        _overheard.get([]).append(record.getMessage())
    return False
