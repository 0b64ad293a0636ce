import sqlite3
from contextlib import closing

import pytest

from hotstove.app.runtime import read_models
from hotstove.app.runtime.pipeline import open_pipeline
from hotstove.app.settings import Settings
from hotstove.schemas.errors import Unavailable
from hotstove.sinks.clickhouse.store import ClickHouse
from support.simulated import History


def test_stores_that_are_ahead_after_a_power_cut_wait_for_the_fold(tmp_path, monkeypatch):
    settings, history = Settings(data=tmp_path), History().burned()
    with open_pipeline(settings) as pipeline:
        pipeline.submit("d", history.facts)
        pipeline.fill_read_models()
    with closing(sqlite3.connect(tmp_path / "log.sqlite")) as log, log:
        for unsynced in ("derived", "progress", "snapshots"):
            log.execute(f"DELETE FROM {unsynced}")

    monkeypatch.setattr(read_models, "_FOLD_WAIT_S", 0)
    with open_pipeline(settings) as pipeline:
        for model in pipeline.read_models:
            with pytest.raises(Unavailable, match="ahead of the fold"):
                model.fill_step()
        pipeline.submit("d", history.ask("refused").facts[-1:])
        pipeline.fill_read_models()
        assert len(pipeline.audit.call(ClickHouse.events, "d", ["decision"])) == 4
