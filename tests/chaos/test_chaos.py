"""The short form of `make chaos`: each kind of fault once. And proof that the checker can fail."""

import subprocess
import sys
from pathlib import Path

import pytest
from chaos import checker
from chaos.faults import FAULTS
from chaos.product import plant_bug

from hotstove.schemas import codec
from hotstove.schemas.errors import HotstoveError
from hotstove.streams.sqlite import SqliteLog
from support.logs import expected, runner_of
from support.traffic import payloads


@pytest.mark.skipif(sys.platform != "linux", reason="the faults use Linux's prlimit")
@pytest.mark.timeout(900)
@pytest.mark.parametrize("mode", FAULTS)
def test_each_fault_once(mode, request):
    if mode == "kafka":
        request.getfixturevalue("java_kafka")
    options = [f"--mode={mode}", f"--faults={len(FAULTS[mode])}", "--pause-s=1"]
    command = [sys.executable, Path(__file__).with_name("run.py"), *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("planted", [False, True])
def test_the_checker_catches_a_planted_bug(tmp_path, monkeypatch, planted):
    if planted:
        plant_bug(monkeypatch.setattr)
    facts = payloads(400)
    with SqliteLog(tmp_path / "log.sqlite") as log:
        log.append("a", facts[:100])
        killed = runner_of(log)
        killed.catch_up()
        killed.checkpoint()
        log.append("a", facts[100:200])
        killed.catch_up()
        log.append("a", facts[200:])
        try:
            runner_of(log).catch_up()
        except HotstoveError:
            assert planted  # the runner's own guard may notice first
        assert bool([*checker.check_events(log, "a", expected(log, "a"))]) == planted


def test_the_checker_catches_a_lost_fact(tmp_path):
    facts = payloads(10)
    with SqliteLog(tmp_path / "log.sqlite") as log:
        log.append("a", facts[:5] + facts[6:])
        (problem,) = checker.check_facts(log, "a", [codec.decode(fact) for fact in facts])
    assert problem.startswith("acknowledged fact 6")
