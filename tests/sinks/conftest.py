from collections.abc import Iterator
from pathlib import Path

import pytest

from hotstove.sinks.clickhouse.store import ClickHouse


@pytest.fixture
def audit(tmp_path: Path) -> Iterator[ClickHouse]:
    store = ClickHouse(tmp_path / "clickhouse")
    yield store
    store.close()
