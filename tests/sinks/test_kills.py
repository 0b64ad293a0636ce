"""A writer is killed in mid-stream, and the next one resumes from each store's own progress."""

import runpy
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from hotstove.schemas.policy import Policy
from hotstove.sinks.clickhouse.store import ClickHouse
from hotstove.sinks.qdrant.store import open_knowledge
from support.chunks import NOW
from support.full_scan import full_scan

WRITER = Path(__file__).with_name("endless_writer.py")


def test_a_killed_writer_loses_nothing_and_repeats_nothing(tmp_path):
    for batches in (2, 12):
        command = [sys.executable, WRITER, tmp_path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
            try:
                acknowledged = [int(writer.stdout.readline()) for _ in range(batches)][-1]
            finally:
                writer.kill()

    event = runpy.run_path(str(WRITER))["event"]
    with (
        closing(ClickHouse(tmp_path / "audit")) as audit,
        closing(open_knowledge(tmp_path)) as store,
    ):
        stored = audit.progress()["d"].seq, store.progress()["d"]
        assert min(stored) >= acknowledged
        events = [event(seq) for seq in range(1, max(stored) + 500)]
        audit.write([], events[stored[0] :])
        store.write(events[stored[1] :])

        assert audit.events("d", ["knowledge"]) == events
        held = [c for c in {e.key: e for e in events}.values() if c.action == "write"]
        policy = Policy().changed({"knowledge.brief_max_chars": 100_000})
        brief = store.brief("d", "BTC/USDT", "base", NOW, policy, "word3")
        assert list(brief.chunks) == full_scan(held, "BTC/USDT", "base", "word3", NOW, 100_000)
