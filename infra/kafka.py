"""`kafka up` and `kafka down` use Docker where an engine runs, and else the local Java."""

import json
from pathlib import Path

from .docker import DockerKafka
from .java import JavaKafka
from .node import LaunchError

__all__ = ["LaunchError", "LocalKafka", "down", "up"]

LocalKafka = DockerKafka | JavaKafka

_ENGINES: dict[str, type[LocalKafka]] = {"docker": DockerKafka, "java": JavaKafka}


def up(folder: Path, port: int | None = None) -> LocalKafka:
    """Starts the broker of `folder`, or finds it running. Returns once it answers.

    A folder stays with the engine that first ran it, since that engine holds its data. The port
    defaults to the folder's last one, else 9092.
    """
    last = _last_started(folder)
    if last is None:
        broker = _usable_engine(list(_ENGINES.values()))(folder, port or 9092)
    else:
        broker = _usable_engine([type(last)])(folder, port or last.port)
        if broker.port != last.port and last.running():
            raise LaunchError(
                f"Kafka already runs at {last.bootstrap}. To move it, first `hotstove kafka down`."
            )
    folder.mkdir(parents=True, exist_ok=True)
    # Written first, so that `down` finds a broker whose start was interrupted.
    (folder / "broker.json").write_text(json.dumps({"engine": broker.engine, "port": broker.port}))
    broker.start()
    return broker


def down(folder: Path) -> bool:
    """Stops the broker of `folder` and keeps its data. Returns whether it was running."""
    broker = _last_started(folder)
    if broker is None or not broker.running():
        return False
    broker.stop()
    return True


def _last_started(folder: Path) -> LocalKafka | None:
    try:
        record = json.loads((folder / "broker.json").read_text())
    except FileNotFoundError:
        return None
    return _ENGINES[record["engine"]](folder, record["port"])


def _usable_engine(candidates: list[type[LocalKafka]]) -> type[LocalKafka]:
    obstacles = []
    for engine in candidates:
        if (obstacle := engine.obstacle()) is None:
            return engine
        obstacles.append(obstacle)
    raise LaunchError(
        f"Kafka cannot start: {', and '.join(obstacles)}. "
        "It needs a Docker engine, or Java 17 or newer with Maven."
    )
