"""The latency of `POST /check` as more small, simulated desks take turns on one server.

python benchmarks/desks.py [--kafka SERVERS]
"""

import argparse
import random
import tempfile
import uuid
from pathlib import Path

from check import Desk, p50_and_p99, round_trip, serving, signal, timed_ms

COUNTS = (10, 120, 140, 1000)
CHECKS = 2000


def resident_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kafka", metavar="SERVERS", help="measure on this broker, not embedded")
    servers, rng, names = parser.parse_args().kafka, random.Random(1), []
    kafka = {"kafka": servers, "kafka_prefix": f"bench-{uuid.uuid4().hex[:12]}"}
    with tempfile.TemporaryDirectory() as folder, serving(folder, **kafka if servers else {}) as up:
        desk = Desk(up.port, up.token)
        for count in COUNTS:
            while len(names) < count:
                names.append(f"desk{len(names)}")
                desk.post("facts", [f for _ in range(5) for f in round_trip(rng)], names[-1])
            turns = (names[number % count] for number in range(CHECKS))
            p50, p99 = p50_and_p99([timed_ms(desk.post, "check", signal(rng), n)[0] for n in turns])
            memory = f"{resident_mb(up.process):.0f} MB"
            print(f"{count:>5} desks  p50 {p50:5.2f} ms  p99 {p99:5.2f} ms  {memory}")


if __name__ == "__main__":
    main()
