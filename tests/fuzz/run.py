"""Feeds one parser seeded mutations of good input, under caps on memory and on time.

    python tests/fuzz/run.py avro --cases 1000000 --seed 7

A parser must accept an input or refuse it with its own error. Each input is saved before it is
tried, so the one that ends a run is there to look at, even if a cap killed the process.
"""

import argparse
import random
import resource
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from fuzz.mutations import mutated
from fuzz.targets import TARGETS, Target

CASE_CPU_S = 10
RESIDENT_BYTES = 1024**3
# Libraries reserve far more than they touch. This stops a runaway before it hurts the machine.
WRITABLE_BYTES = 4 * 1024**3


def peak_resident_bytes() -> int:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, getrusage starts from the peak of the parent process.
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def fuzz(target: Target, cases: int, seed: int, saved: Path) -> Counter[str]:
    rng = random.Random(seed)
    endings: Counter[str] = Counter()
    for case in range(-len(target.samples), cases):
        given = target.samples[case] if case < 0 else mutated(rng, target.samples)
        saved.write_bytes(given)
        # The signal is left unhandled, so that it also ends a loop inside a C library.
        signal.setitimer(signal.ITIMER_PROF, CASE_CPU_S)
        try:
            target.parse(saved)
            endings["accepted"] += case >= 0
        except target.refusal:
            if case < 0:
                raise
            endings["refused"] += 1
        signal.setitimer(signal.ITIMER_PROF, 0)
        if peak_resident_bytes() > RESIDENT_BYTES:
            raise MemoryError(f"case {case} took over {RESIDENT_BYTES:,} bytes")
    return endings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, help="for the latest input; by default a new one")
    given = parser.parse_args()
    saved = (given.folder or Path(tempfile.mkdtemp(prefix="fuzz-"))) / "BTCUSDT-1h"
    print(f"seed {given.seed}; the latest input is {saved}", flush=True)
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (WRITABLE_BYTES, WRITABLE_BYTES))
    endings = fuzz(TARGETS[given.target](), given.cases, given.seed, saved)
    print(f"accepted {endings['accepted']}, refused {endings['refused']}")


if __name__ == "__main__":
    main()
