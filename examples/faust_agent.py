"""A faust agent that keeps a live count of each agent's refusals.

    pip install ".[faust]"
    HOTSTOVE_KAFKA=127.0.0.1:9092 python examples/faust_agent.py

The counts are in memory, so it commits no offset and reads from the start each time. Run one copy.
"""

import os
import sys
from collections import Counter

import faust

from hotstove.schemas import codec
from hotstove.schemas.decisions import Decision

PREFIX = os.environ.get("HOTSTOVE_KAFKA_PREFIX", "hotstove")

app = faust.App(
    f"{PREFIX}-refusals",
    broker=[f"kafka://{server}" for server in os.environ["HOTSTOVE_KAFKA"].split(",")],
    consumer_auto_offset_reset="earliest",
    topic_allow_declare=False,
    topic_disable_leader=True,
    web_enabled=False,
)
derived = app.topic(f"{PREFIX}.derived", value_serializer="raw", acks=False)

last_seqs: Counter[tuple[str, int]] = Counter()
refusals: Counter[tuple[str, int, str]] = Counter()


def count(payload: bytes) -> None:
    event = codec.decode_derived(payload)
    output = event.desk, event.fold_version  # A rebuild under a new version starts at 1 again.
    if event.seq <= last_seqs[output]:
        return  # A restarted worker wrote it again.
    if event.seq > last_seqs[output] + 1:
        raise LookupError(f"event {last_seqs[output] + 1} of desk {event.desk!r} is missing")
    last_seqs[output] = event.seq
    if isinstance(event, Decision) and event.refused_by and not event.advisory:
        refusals[*output, event.agent] += 1
        number = refusals[*output, event.agent]
        print(f"{event.desk}/{event.agent} refusal {number}: {event.summary}", flush=True)


@app.agent(derived)
async def count_refusals(payloads: faust.StreamT[bytes]) -> None:
    async for payload in payloads:
        try:
            count(payload)
        except Exception as error:
            # faust would skip the event and carry on with a wrong count.
            print(error, file=sys.stderr, flush=True)
            os._exit(1)


if __name__ == "__main__":
    worker = faust.Worker(app, loglevel="warning", stdout=sys.stderr, redirect_stdouts=False)
    worker.execute_from_commandline()
