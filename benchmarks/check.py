"""The latency of `POST /check` on a real server, with simulated outcomes and ticks.

The agent has 10,000 outcomes in memory, and a second process posts 1,000 ticks a second. Each
check is followed by a bare durable write and read on the same log, under the same load.

    python benchmarks/check.py [--quick] [--worker] [--kafka SERVERS]
"""

import argparse
import json
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
import uuid
from collections import Counter
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from itertools import count
from pathlib import Path

from hotstove.app.runtime.logs import open_log
from hotstove.app.settings import Settings
from hotstove.schemas import codec, times
from hotstove.schemas.clock import now
from hotstove.schemas.market import Heartbeat

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.cli import Cli, eventually
from support.server import serving

TICKS_PER_S = 1000
TICKS_PER_POST = 20
CHECKS_PER_S = 40
WARM_UP_CHECKS = 40
SYMBOLS = [f"COIN{number}/USDT" for number in range(10)]
TARGET_P99_MS = {"embedded": 10, "Kafka": 25}
TARGET_RATIO = 5


class Desk:
    """A plain keep-alive connection: httpx would add a millisecond of its own to each figure."""

    def __init__(self, port, token):
        self._connection = HTTPConnection("127.0.0.1", port)
        self._headers = {"Authorization": f"Bearer {token}"}

    def post(self, route, body):
        payload = json.dumps(body).encode()
        self._connection.request("POST", f"/v1/desks/default/{route}", payload, self._headers)
        response = self._connection.getresponse()
        answer = json.load(response)
        if response.status != 200:
            sys.exit(f"{route} answered {response.status}: {answer}")
        return answer


def fact(kind, **fields):
    return {"kind": kind, "id": uuid.uuid4().hex, "time": times.to_iso(now()), **fields}


def signal(rng):
    regime = [rng.gauss(0, 1) for _ in range(8)]
    return fact(
        "signal", agent="bot", symbol=rng.choice(SYMBOLS), side="buy", size=100, regime=regime
    )


def round_trip(rng):
    asked = signal(rng)
    trade = {"agent": "bot", "symbol": asked["symbol"], "quantity": 1}
    return [
        asked,
        fact("fill", **trade, side="buy", price=100, signal=asked["id"]),
        fact("fill", **trade, side="sell", price=rng.choice([99, 101])),
    ]


def fill_memory(server, outcomes, rng):
    desk = Desk(server.port, server.token)
    desk.post("facts", fact("policy", set={"veto.enabled": False}))
    for _ in range(outcomes // 100):
        desk.post("facts", [stated for _ in range(100) for stated in round_trip(rng)])
    desk.post("facts", fact("policy", set={"veto.enabled": True}))
    server.http.get("/v1/desks/default/agents/bot/context")  # waits for Qdrant
    counted = server.http.post("/v1/query", json={"sql": "SELECT count() AS n FROM outcomes"})
    assert counted.json() == [{"n": outcomes}], counted.text


def send_ticks(port, token, sent):
    desk, rng, started = Desk(port, token), random.Random(2), time.monotonic()
    for post in count():
        time.sleep(max(started + post * TICKS_PER_POST / TICKS_PER_S - time.monotonic(), 0))
        symbols = rng.choices(SYMBOLS, k=TICKS_PER_POST)
        ticks = [fact("tick", symbol=symbol, price=rng.gauss(100, 0.05)) for symbol in symbols]
        sent.value += desk.post("facts", ticks)["appended"]


def write_and_read(log):
    (position,) = log.append("bare", [codec.encode(Heartbeat(time=0, received=0))])
    while not log.fetch({("facts", log.partition_of("bare")): position}, wait_s=1):
        pass


def timed_ms(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return 1000 * (time.perf_counter() - started), result


def measure(desk, log, checks, rng):
    check_ms, bare_ms, reasons = [], [], Counter()
    for _ in range(checks):
        # Random pauses, so that the checks do not fall into step with the ticks.
        time.sleep(rng.uniform(0, 1 / CHECKS_PER_S))
        elapsed_ms, decision = timed_ms(desk.post, "check", signal(rng))
        check_ms.append(elapsed_ms)
        reasons[decision["reason"]] += 1
        time.sleep(rng.uniform(0, 1 / CHECKS_PER_S))
        bare_ms.append(timed_ms(write_and_read, log)[0])
    return check_ms, bare_ms, reasons


def p50_and_p99(values):
    cuts = statistics.quantiles(values, n=100, method="inclusive")
    return cuts[49], cuts[98]


@contextmanager
def running(settings, with_worker):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as processes:
        if with_worker:
            worker = processes.enter_context(Cli(folder, **settings).started("worker"))
            eventually(lambda: "running" in worker.output.read_text())
            time.sleep(2)  # for it to take the read models
        yield processes.enter_context(serving(folder, **settings))


def run(name, settings, with_worker, outcomes, checks):
    rng, sent = random.Random(1), multiprocessing.Value("q")
    with running(settings, with_worker) as server:
        fill_memory(server, outcomes, rng)
        feed = multiprocessing.Process(
            target=send_ticks, args=(server.port, server.issue(feed="ticks"), sent)
        )
        feed.start()
        try:
            with open_log(Settings(data=server.cli.data, **settings)) as log:
                desk = Desk(server.port, server.issue(agent="bot"))
                measure(desk, log, WARM_UP_CHECKS, rng)
                started, sent_before = time.monotonic(), sent.value
                check_ms, bare_ms, reasons = measure(desk, log, checks, rng)
                ticks_per_s = (sent.value - sent_before) / (time.monotonic() - started)
        finally:
            feed.terminate()
            feed.join()
    print(f"{name}: {outcomes:,} outcomes, {ticks_per_s:,.0f} ticks a second, {dict(reasons)}")
    report(p50_and_p99(check_ms), p50_and_p99(bare_ms), TARGET_P99_MS[name])


def report(check, bare, target_ms):
    ratios = [ours / floor for ours, floor in zip(check, bare, strict=True)]
    for label, (p50, p99), aim in (
        ("check, ms", check, f"aim: a p99 of {target_ms} at most"),
        ("bare, ms", bare, ""),
        ("ratio", ratios, f"aim: {TARGET_RATIO} at most"),
    ):
        print(f"  {label:<10} p50 {p50:6.2f}  p99 {p99:6.2f}  {aim}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="1,000 outcomes and 200 checks")
    parser.add_argument("--kafka", metavar="SERVERS", help="measure on this broker, not embedded")
    parser.add_argument("--worker", action="store_true", help="start a worker before the server")
    options = parser.parse_args()
    sizes = (1_000, 200) if options.quick else (10_000, 2_000)
    if options.kafka:
        prefix = f"bench-{uuid.uuid4().hex[:12]}"
        run("Kafka", {"kafka": options.kafka, "kafka_prefix": prefix}, options.worker, *sizes)
    else:
        run("embedded", {}, options.worker, *sizes)


if __name__ == "__main__":
    main()
