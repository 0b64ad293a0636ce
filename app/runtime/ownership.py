"""Work that one process does for all who use a data folder.

The first to need it takes a lock and answers on a local endpoint, and the others ask there. The
endpoint is a Unix socket in a folder that only its user may enter, so both ends are that user's
own processes, and they talk as `multiprocessing` does.
"""

import logging
import os
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Client, Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout

from ...schemas.errors import HotstoveError, Unavailable

_HANDOVER_S = 120  # for an owner that is starting or ending
_REQUEST_S = 10
_ANSWER_S = 3600
_POLL_S = 0.05

_logger = logging.getLogger(__name__)


def run_folder(data: Path) -> Path:
    folder = data / "run"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder


def try_lock(data: Path, name: str, held: ExitStack) -> bool:
    """Takes a lock if it is free, until `held` closes or the process dies."""
    lock = FileLock(run_folder(data) / f"{name}.lock", thread_local=False, blocking=False)
    try:
        held.enter_context(lock)
    except Timeout:
        return False
    return True


@contextmanager
def in_turn(data: Path, name: str) -> Iterator[None]:
    """A short step that only one process of a data folder takes at a time."""
    with FileLock(run_folder(data) / f"{name}.lock", timeout=_HANDOVER_S):
        yield


class Ownership:
    """`answer` serves requests, and `release` frees what it opened before the lock is given up."""

    def __init__(
        self, data: Path, name: str, answer: Callable[[Any], Any], release: Callable[[], None]
    ) -> None:
        self._data = data
        self._name = name
        self._answer = answer
        self._release = release
        self._claiming = threading.Lock()
        self._held = ExitStack()
        self._ours = self._closed = False

    def require_open(self) -> None:
        """Long work calls this between its steps, so that it holds up no shutdown."""
        if self._closed:
            raise Unavailable("hotstove is shutting down")

    def claim(self) -> bool:
        """Becomes the owner if there is none, and says whether this process is the owner."""
        with self._claiming:
            self.require_open()
            if not self._ours and try_lock(self._data, self._name, self._held):
                self._held.callback(self._release)
                self._held.enter_context(self._answering())
                self._ours = True
            return self._ours

    def ask(self, request: object) -> Any:
        """The owner's answer, be it this process or another. A request must be safe to repeat."""
        give_up = None
        while not self.claim():
            with suppress(FileNotFoundError, ConnectionError, EOFError):
                return self._ask_other(request)
            give_up = give_up or time.monotonic() + _HANDOVER_S
            if time.monotonic() > give_up:
                raise self._silent()
            time.sleep(_POLL_S)
        return self._answer(request)

    def close(self) -> None:
        with self._claiming:
            self._closed = True
        self._held.close()

    def _ask_other(self, request: object) -> Any:
        with self._address() as address:
            connection = Client(address, "AF_UNIX")
        with connection:
            connection.send(request)
            if not connection.poll(_ANSWER_S):
                raise self._silent()
            answer = connection.recv()
        if isinstance(answer, HotstoveError):
            raise answer
        return answer

    def _silent(self) -> Unavailable:
        return Unavailable(
            f"another hotstove process holds {self._name} in {self._data} and does not answer; "
            "resume or end it"
        )

    @contextmanager
    def _answering(self) -> Iterator[None]:
        path = run_folder(self._data) / f"{self._name}.sock"
        path.unlink(missing_ok=True)  # An owner that was killed leaves it behind.
        with self._address() as address:
            server = socketserver.ThreadingUnixStreamServer(address, self._handle)
        with server:  # Closing it waits for the answers that are under way.
            threading.Thread(target=server.serve_forever, args=[_POLL_S], daemon=True).start()
            try:
                yield
            finally:
                path.unlink(missing_ok=True)
                server.shutdown()

    def _handle(self, socket: Any, *_: object) -> Any:
        with Connection(os.dup(socket.fileno())) as caller, suppress(OSError, EOFError):
            if caller.poll(_REQUEST_S):
                outcome = self._outcome(caller.recv())
                # Left without an answer, the caller asks the next owner.
                if not (self._closed and isinstance(outcome, Unavailable)):
                    caller.send(outcome)

    def _outcome(self, request: object) -> object:
        try:
            return self._answer(request)
        except HotstoveError as error:
            return error
        except Exception as error:
            _logger.exception("A request for %s failed", self._name)
            return HotstoveError(f"the owner of {self._name} failed with {error!r}; see its output")

    @contextmanager
    def _address(self) -> Iterator[str]:
        # A socket's path may have only about 100 bytes, so it is reached through a short link.
        with TemporaryDirectory(dir="/tmp") as scratch:
            link = Path(scratch, "run")
            link.symlink_to(run_folder(self._data).resolve())
            yield str(link / f"{self._name}.sock")
