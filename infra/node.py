"""Docker and Java run the same KRaft node, with this version, settings and health check."""

import socket
import struct
import time
from collections.abc import Callable

KAFKA_VERSION = "4.4.0"
HOST = "127.0.0.1"
START_TIMEOUT_S = 120.0
STOP_TIMEOUT_S = 30.0

SINGLE_NODE = {
    "node.id": "1",
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    # With no replica to hold it, only a synced write makes `acks=all` survive a power cut.
    "log.flush.interval.messages": "1",
    # A topic made by a stray producer would get a week's retention, which the desk refuses.
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "share.coordinator.state.topic.replication.factor": "1",
    "share.coordinator.state.topic.min.isr": "1",
    "log.cleaner.dedupe.buffer.size": str(16 * 1024 * 1024),
}

# ApiVersions v0 with no client id: the one request that every broker answers before a login.
_API_VERSIONS = struct.pack(">ihhih", 10, 18, 0, 1, -1)


class LaunchError(Exception):
    """Kafka could not be started or stopped. The message names the remedy."""


def free_port() -> int:
    """Finds a loopback port on which nothing listens just now."""
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise LaunchError(f"Kafka cannot listen on port {port}: {error}. Choose another.") from None


def answers(port: int) -> bool:
    """Tells whether a broker replies. Docker's proxy opens the port before one does."""
    try:
        with socket.create_connection((HOST, port), timeout=2) as connection:
            connection.sendall(_API_VERSIONS)
            return connection.makefile("rb").read(8)[4:] == struct.pack(">i", 1)
    except OSError:
        return False


def wait_until(condition: Callable[[], bool], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True
