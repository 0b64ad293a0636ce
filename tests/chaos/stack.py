"""The processes under test, kept running as a supervisor would keep them."""

import signal
import subprocess
import sys
import time
from pathlib import Path

from hotstove.app.settings import Settings
from hotstove.infra import node
from hotstove.infra.java import JavaKafka
from support.cli import Cli

SESSION_S = 3
TOKEN = "chaos-owner-token-for-loopback-only"
STOP_DEADLINE_S = 60

_PRODUCT = Path(__file__).with_name("product.py")


class Process:
    def __init__(self, stack, name, arguments):
        self.name = name
        self._stack = stack
        self._arguments = arguments
        self.start()

    def start(self):
        self.output = self._stack.outputs / f"{self.name}-{time.monotonic_ns()}.txt"
        with self.output.open("w") as file:
            self.popen = subprocess.Popen(
                [sys.executable, _PRODUCT, *self._arguments],
                cwd=self._stack.cli.folder,
                env=self._stack.cli.env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                # A background job inherits an ignored Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
            )

    def ready(self):
        said = self.output.read_text()
        return self.popen.poll() is None and ("is running" in said or "Serving on" in said)

    def end(self, how):
        """Sends a signal and waits. SIGTERM and Ctrl-C must end a process that is up cleanly."""
        must_be_clean = how != signal.SIGKILL and self.ready()
        self.popen.send_signal(how if must_be_clean else signal.SIGKILL)
        try:
            code = self.popen.wait(STOP_DEADLINE_S)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            code = self.popen.wait()
        if must_be_clean and code != 0:
            self._stack.problems.append(
                f"{self.name} ended with {code} on {how.name}: {self.output}"
            )


class Stack:
    """A server, a worker that may own the sinks, and two that only fold, on one data folder."""

    def __init__(self, folder, data, on_kafka, plant_bug):
        self.problems = []
        self.exits = []  # of processes that ended by themselves, which a failure may require
        self.processes = []
        self.outputs = folder / "output"
        self.outputs.mkdir(parents=True)
        self.port = node.free_port()
        self.broker = JavaKafka(folder / "kafka", node.free_port()) if on_kafka else None
        given = {"data": data, "token": TOKEN}
        if self.broker:
            given["kafka"] = self.broker.bootstrap
            given |= {"kafka_partitions": 4, "kafka_session_timeout_s": SESSION_S}
        self.settings = Settings(**given)
        self.cli = Cli(folder, **given, CHAOS_PLANT_BUG="yes" if plant_bug else "")
        self._added = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.end(signal.SIGKILL)
        if self.broker:
            self.broker.kill()

    def start(self):
        if self.broker:
            self.broker.start()
        self.server = Process(self, "server", ["serve", "--port", str(self.port)])
        self.sinks = Process(self, "sinks", ["worker"])
        self.processes += [self.server, self.sinks]
        self.add_worker()
        self.add_worker()

    @property
    def workers(self):
        return self.processes[2:]

    def add_worker(self):
        self._added += 1
        self.processes.append(Process(self, f"worker{self._added}", ["worker", "--no-sinks"]))

    def supervise(self):
        for process in self.processes:
            if (code := process.popen.poll()) is not None:
                last_words = process.output.read_text().strip().rpartition("\n")[2]
                self.exits.append(f"{process.name} exited {code}: {last_words[:200]}")
                # A disk that fills during a write to a mapped file ends the writer with SIGBUS.
                assert code in (1, -signal.SIGBUS), f"{self.exits[-1]} ({process.output})"
                process.start()

    def wait_until(self, condition, timeout_s):
        return node.wait_until(lambda: self.supervise() or condition(), timeout_s)

    def pass_time(self, seconds):
        self.wait_until(lambda: False, seconds)

    def stop(self):
        for process in self.processes:
            process.end(signal.SIGTERM)
        for output in sorted(self.outputs.iterdir()):
            if "Traceback" in output.read_text():
                self.problems.append(f"a traceback in {output}")
