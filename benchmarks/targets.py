"""The speed targets, each a ratio from one run. `make bench` runs this with the peers installed.

All data is simulated: one-minute bars of 10 symbols, with a paper agent on each.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

import workload
from workload import DESK

from hotstove.infra import kafka
from hotstove.infra.node import free_port
from hotstove.schemas import codec
from hotstove.schemas.market import Heartbeat
from hotstove.streams.kafka import KafkaLog
from hotstove.streams.kafka_config import KafkaConfig
from hotstove.streams.progress import wait_folded
from hotstove.streams.replay import replay

HOTSTOVE = [sys.executable, "-m", "hotstove.app"]
PATIENCE_S = 3600


def report(work: str, figures: str, ratio: float, bound: str, target: float) -> None:
    held = ratio <= target if bound == "at most" else ratio >= target
    verdict = "holds" if held else "MISSED"
    print(f"{work}: {figures}\n    {ratio:.2f}, {bound} {target:g}: {verdict}", flush=True)


def new_log(bootstrap: str) -> KafkaLog:
    prefix = f"bench-{uuid.uuid4().hex[:8]}"
    return KafkaLog(KafkaConfig(bootstrap=bootstrap, prefix=prefix, partitions=1))


def consumer_us(who: str, work: str, bootstrap: str, payloads: list[bytes]) -> float:
    """Most facts arrive once the consumer is running, as they would in service."""
    script, warm = Path(__file__).with_name("contenders.py"), len(payloads) // 10
    with new_log(bootstrap) as log:
        log.append(DESK, payloads[:warm])
        command = [
            sys.executable,
            script,
            who,
            work,
            bootstrap,
            log.config.prefix,
            str(len(payloads)),
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as consumer:
            consumer.stdout.readline()
            time.sleep(2)
            for start in range(warm, len(payloads), 5000):
                log.append(DESK, payloads[start : start + 5000])
            return float(consumer.stdout.readline())


def workers(bootstrap: str, scale: float) -> None:
    payloads = list(map(codec.encode, islice(workload.facts(), int(300_000 * scale))))
    ours, quix = (consumer_us(who, "trivial", bootstrap, payloads) for who in ("ours", "quix"))
    faust = consumer_us("faust", "trivial", bootstrap, payloads[: len(payloads) // 3])
    trivial = "A worker with a trivial fold, CPU a fact"
    report(trivial, f"{ours:.1f} us, Quix Streams {quix:.1f} us", quix / ours, "at least", 1.5)
    report(trivial, f"{ours:.1f} us, faust by event {faust:.1f} us", faust / ours, "at least", 8)
    ours, quix = (consumer_us(who, "real", bootstrap, payloads) for who in ("ours", "quix"))
    figures = f"{ours:.1f} us, Quix Streams {quix:.1f} us"
    report("A worker with the real fold, CPU a fact", figures, quix / ours, "at least", 1)


def replays(bootstrap: str, scale: float) -> None:
    count = int(300_000 * scale)
    for bars, interval_s in (("one-minute", 60), ("hourly", 3600)):
        with new_log(bootstrap) as log:
            workload.fill(log, count, interval_s)
            began = time.process_time()
            for _, _, payload in log.scan(("facts", 0), 0):
                codec.decode_fact(payload)
            decoded = time.process_time()
            derived = replay(log, DESK).derived
            decode_s, replay_s = decoded - began, time.process_time() - decoded
        figures = (
            f"{replay_s / count * 1e6:.1f} us a fact, with {derived / count:.2f} events each; "
            f"only decoding {decode_s / count * 1e6:.1f} us"
        )
        report(f"Replay of {bars} bars", figures, replay_s / decode_s, "at most", 5)


def backtests(bootstrap: str, scale: float) -> None:
    from against_backtesting import compare

    ours, theirs, trades = compare(int(50_000 * scale))
    figures = f"{ours:.1f} us a bar, backtesting.py {theirs:.1f} us, the same {trades:,} trades"
    report("The fold with one agent", figures, ours / theirs, "at most", 1)


def fold_in_worker(log: KafkaLog, position: int) -> tuple[float, float]:
    """Seconds from a worker's start until it has folded the position, and its peak megabytes."""
    config = log.config
    flags = [
        "--kafka",
        config.bootstrap,
        "--kafka-prefix",
        config.prefix,
        "--kafka-partitions",
        "1",
    ]
    with tempfile.TemporaryDirectory() as data:
        began = time.monotonic()
        command = [*HOTSTOVE, "worker", "--no-sinks", "--data", data, *flags]
        worker = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        try:
            while not wait_folded(log, log.partition_of(DESK), position, 1):
                if worker.poll() is not None or time.monotonic() - began > PATIENCE_S:
                    sys.exit(f"the worker did not finish; try: {' '.join(command)}")
            seconds = time.monotonic() - began
        finally:
            worker.terminate()
        return seconds, os.wait4(worker.pid, 0)[2].ru_maxrss / 1024


def scaling(bootstrap: str, scale: float) -> None:
    sizes = [int(size * scale) for size in (100_000, 1_000_000, 10_000_000)]
    folds, restarts = [], []
    for size in sizes:
        with new_log(bootstrap) as log:
            workload.fill(log, size)
            folds.append(fold_in_worker(log, log.end(("facts", 0)) - 1))
            beat = codec.encode(Heartbeat(time=workload.START, received=workload.START))
            restarts.append(
                min(fold_in_worker(log, *log.append(DESK, [beat]))[0] for _ in range(3))
            )
    (tenth_s, _), (whole_s, peak_mb) = folds[1:]
    figures = f"{sizes[2]:,} in {whole_s:.0f} s, {sizes[1]:,} in {tenth_s:.0f} s"
    report("Ten times the facts", figures, whole_s / tenth_s, "at most", 11)
    report("The worker's peak memory", f"{peak_mb:.0f} MB", peak_mb / 1000, "at most", 1)
    figures = f"{restarts[2]:.1f} s after {sizes[2]:,}, {restarts[0]:.1f} s after {sizes[0]:,}"
    report("A restart", figures, restarts[2] / restarts[0], "at most", 2)


def startup(bootstrap: str, scale: float) -> None:
    def seconds(command: list) -> float:
        began = time.monotonic()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.monotonic() - began

    commands = (
        [Path(sys.executable).with_name("hotstove"), "--help"],
        [sys.executable, "-c", "import typer, rich"],
    )
    ours, bare = map(min, zip(*([seconds(c) for c in commands] for _ in range(15)), strict=True))
    figures = f"{ours * 1000:.0f} ms, importing typer and rich {bare * 1000:.0f} ms"
    report("hotstove --help", figures, ours / bare, "at most", 2)


PARTS = {part.__name__: part for part in (workers, replays, backtests, startup, scaling)}


@contextmanager
def local_kafka() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            yield kafka.up(Path(folder), free_port()).bootstrap
        finally:
            kafka.down(Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(PARTS)}")
    parser.add_argument("--quick", action="store_true", help="a tenth of the facts")
    parser.add_argument("--kafka", help="a broker to leave topics on; by default, a new one")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {unknown.pop()}")
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}")
    with ExitStack() as running:
        bootstrap = options.kafka or running.enter_context(local_kafka())
        for name in options.parts or PARTS:
            PARTS[name](bootstrap, 0.1 if options.quick else 1)


if __name__ == "__main__":
    main()
