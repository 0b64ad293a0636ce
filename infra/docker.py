"""The `docker` command runs Apache Kafka from its official image."""

import hashlib
import subprocess
from pathlib import Path

from .node import (
    HOST,
    KAFKA_VERSION,
    SINGLE_NODE,
    START_TIMEOUT_S,
    LaunchError,
    answers,
    require_free,
    wait_until,
)

IMAGE = f"apache/kafka:{KAFKA_VERSION}"
CONTAINER_PORT = 9092
_DATA = "/var/lib/kafka/data"


def environment(port: int) -> dict[str, str]:
    """Gives the image's variables for a node that clients reach at `port` on loopback."""
    settings = SINGLE_NODE | {
        "log.dirs": _DATA,
        "controller.quorum.voters": "1@localhost:9093",
        # The broker also talks to itself, and inside the container `port` leads nowhere.
        "listeners": f"HOST://:{CONTAINER_PORT},CONTROLLER://:9093,INTERNAL://:9094",
        "advertised.listeners": f"HOST://{HOST}:{port},INTERNAL://localhost:9094",
        "inter.broker.listener.name": "INTERNAL",
        "listener.security.protocol.map": "HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT",
    }
    return {f"KAFKA_{key.upper().replace('.', '_')}": value for key, value in settings.items()}


class DockerKafka:
    """Runs one node on loopback. Its container and its data volume are named after `folder`."""

    engine = "docker"

    def __init__(self, folder: Path, port: int = 9092) -> None:
        self.port = port
        self.bootstrap = f"{HOST}:{port}"
        self.name = f"hotstove-kafka-{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:12]}"

    @staticmethod
    def obstacle() -> str | None:
        """Says why Kafka cannot run this way here, or gives None if it can."""
        try:
            _docker("info", timeout_s=15)
        except LaunchError:
            return "no Docker engine is running"
        return None

    def running(self) -> bool:
        return bool(_docker("ps", "--quiet", "--filter", f"name=^{self.name}$"))

    def start(self) -> None:
        """Returns once the broker answers. The first start on a machine pulls the image."""
        if not self.running():
            require_free(self.port)
            self._remove()
            _docker(
                "run",
                "--detach",
                f"--name={self.name}",
                f"--publish={HOST}:{self.port}:{CONTAINER_PORT}",
                f"--volume={self.name}:{_DATA}",
                *(f"--env={key}={value}" for key, value in environment(self.port).items()),
                IMAGE,
            )
        wait_until(lambda: answers(self.port) or not self.running(), START_TIMEOUT_S)
        if not answers(self.port):
            raise LaunchError(f"Kafka did not start. See `docker logs {self.name}`.")

    def stop(self) -> None:
        if self.running():
            _docker("stop", self.name)
        self._remove()

    def _remove(self) -> None:
        if _docker("ps", "--all", "--quiet", "--filter", f"name=^{self.name}$"):
            _docker("rm", self.name)


def _docker(*arguments: str, timeout_s: float = 900) -> str:
    try:
        done = subprocess.run(
            ["docker", *arguments], capture_output=True, text=True, timeout=timeout_s
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LaunchError(f"`docker {arguments[0]}` failed: {error}") from None
    if done.returncode:
        raise LaunchError(f"`docker {arguments[0]}` failed: {done.stderr.strip()}")
    return done.stdout.strip()
