"""Whether work costs more on a long history: simulated bars with paper agents, at two lengths.

Exits 1 if anything costs over twice as much on the history that is ten times as long.

    python benchmarks/history.py [--facts N] [--kafka SERVERS]
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path

import workload

from hotstove.app.runtime.pipeline import open_pipeline
from hotstove.app.settings import Settings
from hotstove.schemas.times import SECOND, to_iso

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.cli import Cli
from support.server import serving

TARGET_RATIO = 2
SHARES = [0.13, 0.29, 0.41, 0.58, 0.67, 0.83, 0.97]  # of the history, at which it is looked at


def median_s(work, arguments):
    spans = []
    for argument in arguments:
        started = time.perf_counter()
        work(argument)
        spans.append(time.perf_counter() - started)
    return statistics.median(spans)


def panel(server, name, **params):
    response = server.http.get(f"/v1/desks/{workload.DESK}/dashboard/{name}", params=params)
    return response.raise_for_status().json()


def move_slider(server, at):
    """Asks for what the page shows of a moment."""
    moment = panel(server, "moment", at=at)
    upto = {"position": moment["position"]}
    panel(server, "decisions", **upto)
    for name in ("posts", "trades", "breakdowns"):
        panel(server, name, **upto)
    panel(server, "market", symbol=workload.SYMBOLS[0], until=at, hours=168, **upto)


def draw_equity(server, at):
    position = panel(server, "moment")["position"]
    while not panel(server, "equity", position=position, until=at).get("ready", True):
        pass


def measure(facts, settings):
    with tempfile.TemporaryDirectory() as folder:
        cli = Cli(folder, desk=workload.DESK, **settings)
        with open_pipeline(Settings(data=cli.data, **settings)) as pipeline:
            workload.fill(pipeline.log, facts)
            pipeline.fill_read_models()
        span = facts // len(workload.SYMBOLS) * 60 * SECOND
        moments = [to_iso(workload.START + int(span * share)) for share in SHARES]
        end = to_iso(workload.START + span)

        def ingest(number):
            turn = {"kind": "turn", "time": end, "agent": "agent0", "did": f"turn {number}"}
            cli.run("ingest", "-", stdin=json.dumps(turn))

        costs = {
            "ingest of one fact": median_s(ingest, range(3)),
            "state --at": median_s(lambda at: cli.run("state", "--at", at), moments),
        }
        with serving(folder, desk=workload.DESK, **settings) as server:
            panel(server, "start")
            costs["first equity chart"] = median_s(lambda at: draw_equity(server, at), [end])
            costs["slider move"] = median_s(lambda at: move_slider(server, at), moments)
        return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--facts", type=int, default=1_000_000, help="in the longer history")
    parser.add_argument("--kafka", metavar="SERVERS", help="measure on this broker, not embedded")
    options, found = parser.parse_args(), []
    for facts in (options.facts // 10, options.facts):
        kafka = {"kafka": options.kafka, "kafka_prefix": f"bench-{uuid.uuid4().hex[:12]}"}
        found.append(measure(facts, kafka if options.kafka else {}))
    short, long = found
    for name in short:
        ratio = long[name] / short[name]
        print(f"{name:<20} {short[name]:6.2f} s  {long[name]:6.2f} s  {ratio:4.1f} times")
    sys.exit(any(long[name] > TARGET_RATIO * short[name] for name in short))


if __name__ == "__main__":
    main()
