from contextlib import ExitStack

import pytest

from hotstove.processors.fold import Fold
from hotstove.streams.kafka import KafkaLog
from hotstove.streams.kafka_config import KafkaConfig
from hotstove.streams.sqlite import SqliteLog


@pytest.fixture
def kafka_config(kafka, topic_prefix):
    return KafkaConfig(bootstrap=kafka, prefix=topic_prefix, partitions=2, timeout_s=60)


@pytest.fixture
def kafka_log(kafka_config):
    with KafkaLog(kafka_config) as log:
        yield log


@pytest.fixture
def sqlite_log(tmp_path):
    with SqliteLog(tmp_path / "log.sqlite") as log:
        yield log


@pytest.fixture
def reopen():
    """Opens a log a second time, as another process would."""
    with ExitStack() as opened:
        yield lambda log: opened.enter_context(
            SqliteLog(log.path) if isinstance(log, SqliteLog) else KafkaLog(log.config)
        )


@pytest.fixture(params=["sqlite", "kafka"])
def log(request):
    """Every test that takes this is part of the contract, and runs on both logs."""
    return request.getfixturevalue(f"{request.param}_log")


@pytest.fixture
def folded_positions(monkeypatch):
    """The position of each fact that is folded through the iterator from now on."""
    positions, over = [], Fold.over

    def noting(fold, entries):
        for folded in over(fold, entries):
            positions.append(folded[0])
            yield folded

    monkeypatch.setattr(Fold, "over", noting)
    return positions
