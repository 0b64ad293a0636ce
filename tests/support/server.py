"""A real `hotstove serve` on a free loopback port."""

import socket
from contextlib import ExitStack, contextmanager

import httpx

from hotstove.app.server.tokens import Caller, Tokens
from hotstove.app.settings import Settings
from support.cli import DEADLINE_S, Cli, eventually


class Server:
    """`http` is a client with the owner's token, and `cli` runs commands on the same folder."""

    def __init__(self, cli, command):
        self.cli = cli
        self.port = _free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = command
        self._tokens = Tokens(Settings(data=cli.data, token=cli.env.get("HOTSTOVE_TOKEN")))
        self._stack = ExitStack()
        self.token = self._tokens.owner_token()
        self.http = self.client(self.token)

    def start(self):
        """Starts the server, again if it was killed, and waits until it is ready."""
        started = self.cli.started(*self._command, "--port", self.port)
        self.process = self._stack.enter_context(started)
        eventually(self._is_ready)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def issue(self, desk="default", **whom):
        """Takes one role with its name: `issue(agent="alice")`."""
        ((role, name),) = whom.items()
        caller = Caller(role=role, name=name, desk=desk)
        return self._tokens.issue(caller, now=0)[0]

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # Loopback needs no proxy, and loading certificates for it would take most of a test.
        client = httpx.Client(
            base_url=self.url, headers=headers, timeout=DEADLINE_S, trust_env=False, verify=False
        )
        return self._stack.enter_context(client)

    def close(self):
        self._stack.close()

    def _is_ready(self):
        assert self.process.poll() is None, self.process.output.read_text()
        try:
            return self.http.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(folder, command=("serve",), **settings):
    """Takes settings as `Cli` does: `serving(tmp_path, kafka=..., kafka_prefix=...)`."""
    server = Server(Cli(folder, **settings), command)
    try:
        server.start()
        yield server
    finally:
        server.close()
