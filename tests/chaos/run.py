"""A seeded fault run on real processes. The seed fixes the facts and the faults, not the timing."""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from itertools import chain, islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from chaos import checker
from chaos.faults import FAULTS
from chaos.senders import DESKS, Senders
from chaos.stack import Stack

from hotstove.app.runtime.logs import open_log
from hotstove.app.runtime.pipeline import open_pipeline
from hotstove.streams.progress import lag
from support.logs import expected, raw

_DEADLINE_S = 120
_LEAST_FACTS = 100  # on each desk, so that every store has something to compare


def schedule(mode, chance):
    """Every kind of fault once, in a new order each time round."""
    while True:
        yield from chance.sample(FAULTS[mode], len(FAULTS[mode]))


def all_ready(stack):
    return all(process.ready() for process in stack.processes)


def inject(stack, log, mode, options):
    """Returns the facts that were acknowledged, once the survivors have folded them."""
    chance, started = random.Random(f"{options.seed} {mode}"), time.monotonic()
    with Senders(log, stack.port, options.seed) as senders:
        stack.wait_until(lambda: all(senders.acknowledged.values()), _DEADLINE_S)
        for number, fault in enumerate(islice(schedule(mode, chance), options.faults), 1):
            print(f"{time.monotonic() - started:5.0f} s  {number:3}  {fault.__name__}", flush=True)
            fault(stack, log, chance)
            if chance.random() < 0.6:  # the other faults hit processes that are still recovering
                stack.wait_until(lambda: all_ready(stack), _DEADLINE_S)
            stack.pass_time(chance.uniform(0, options.pause_s))
        least = max(_LEAST_FACTS, min(map(len, senders.acknowledged.values())) + 1)
        if not stack.wait_until(
            lambda: all(len(facts) >= least for facts in senders.acknowledged.values()), _DEADLINE_S
        ):
            stack.problems.append("some desk takes no more facts")
    if left := wait_for_workers(stack, log):
        stack.problems.append(f"the workers do not recover: {left} facts are not folded")
    return senders.acknowledged


def wait_for_workers(stack, log):
    """However slow the machine, for as long as they gain ground. Returns the facts left."""
    stack.wait_until(lambda: all_ready(stack), _DEADLINE_S)
    while (left := lag(log)) and stack.wait_until(lambda: lag(log) < left, _DEADLINE_S):
        pass
    return left


def check(stack, acknowledged):
    totals = Counter()
    with open_pipeline(stack.settings) as pipeline:
        log = pipeline.log
        for desk in DESKS:
            events = expected(log, desk)
            found = [
                *checker.check_facts(log, desk, acknowledged[desk]),
                *checker.check_events(log, desk, events),
            ]
            if not found:
                pipeline.fill_read_models(desk)
                checks = (checker.check_clickhouse, checker.check_qdrant)
                found += chain.from_iterable(each(pipeline, desk, events) for each in checks)
            stack.problems += [f"{desk}: {problem}" for problem in found]
            totals["facts acknowledged"] += len(acknowledged[desk])
            totals["events"] += len(events)
            totals["duplicates"] += max(len(raw(log, "derived", desk)) - len(events), 0)
            totals["snapshot records"] = sum(log.end(("snapshots", p)) for p in log.partitions())
    return totals


def run(mode, options):
    folder = Path(tempfile.mkdtemp(prefix=f"hotstove-chaos-{mode}-"))
    data = Path(tempfile.mkdtemp(prefix="data-", dir=options.data or folder))
    print(f"{mode}: {options.faults} faults, seed {options.seed}, in {folder}", flush=True)
    with Stack(folder, data, mode == "kafka", options.plant_bug) as stack:
        stack.start()
        with open_log(stack.settings) as log:
            acknowledged = inject(stack, log, mode, options)
        stack.stop()
        totals = check(stack, acknowledged)
    for exit_, times in Counter(stack.exits).most_common(10):
        print(f"  {times} x {exit_}")
    print(f"{mode}:", ", ".join(f"{count:,} {what}" for what, count in totals.items()))
    for problem in stack.problems:
        print(f"PROBLEM {problem}")
    if stack.problems:
        print(f"{mode}: FAILED with --seed {options.seed}. Its files are kept in {folder}")
        return False
    print(f"{mode}: passed")
    shutil.rmtree(data)
    shutil.rmtree(folder)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=FAULTS, help="by default one run of each")
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pause-s", type=float, default=4, help="the longest between two faults")
    parser.add_argument(
        "--data", type=Path, help="keep the data here; a disk of up to 1 GiB is really filled"
    )
    parser.add_argument("--plant-bug", action="store_true", help="to see the checker fail")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # to leave no process behind
    passed = [run(mode, options) for mode in ([options.mode] if options.mode else FAULTS)]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
