"""Writes chunks to both stores until it is killed, and prints how far both have got."""

import sys
from itertools import count
from pathlib import Path

from hotstove.sinks.clickhouse.store import ClickHouse
from hotstove.sinks.qdrant.store import open_knowledge

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.chunks import chunk

BATCH = 300


def event(seq):
    action = "write" if seq % 5 else "expire"
    return chunk(f"k{seq % 701}", f"word{seq % 7} of {seq}", seq=seq, action=action)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    audit, store = ClickHouse(folder / "audit"), open_knowledge(folder)
    for start in count(store.progress().get("d", 0) + 1, BATCH):
        events = [event(seq) for seq in range(start, start + BATCH)]
        audit.write([], events)
        print(start - 1, flush=True)  # Here, so that the kill lands in the write to Qdrant.
        store.write(events)
