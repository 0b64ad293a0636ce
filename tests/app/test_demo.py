"""The demo: what it shows, and that it is the same everywhere."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import get_args

from hotstove.processors.fold import Fold
from hotstove.schemas.agents import StateName
from hotstove.schemas.social import ReputationRule
from hotstove.sources.arena import arena
from support.cli import Cli, eventually
from support.desk import only


def test_the_rules_find_the_arena_out():
    fold = Fold("demo")
    events = [
        event
        for position, fact in enumerate(arena())
        for event in fold.apply(fact.model_copy(update={"received": fact.time}), position)
    ]
    changes = only(events, "reputation")
    assert only(events, "rejected") == []
    assert {event.state for event in only(events, "agent_state")} == set(get_args(StateName))
    assert {change.rule for change in changes} == set(get_args(ReputationRule))
    assert any(change.expired for change in changes)
    punished = {change.agent for change in changes if change.points < 0}
    assert punished == {"nervous", "liar", "pumper", "founder"}


def test_it_ends_on_one_screen_and_is_safe_to_repeat_beside_the_users_own_desk(tmp_path):
    cli = Cli(tmp_path)
    cli.run("policy", "--set", "veto.enabled=false", "--desk", "demo")
    screen = cli.run("demo").stdout
    lines = screen.splitlines()
    assert "simulated" in lines[0] and len(lines) <= 32 and max(map(len, lines)) <= 100
    assert "similar trades lost" in screen and "A lie caught: liar" in screen
    assert cli.run("demo").stdout == screen
    assert len(cli.lines("export", "--desk", "demo")) == 1


def test_its_commands_work_as_printed_when_it_is_not_on_the_path(tmp_path):
    def shell(line):
        bare = {"PATH": str(tmp_path)}
        return subprocess.check_output(line, shell=True, cwd=tmp_path, env=bare, text=True)

    program = shlex.quote(str(Path(sys.executable).with_name("hotstove")))
    screen = shell(f"{program} demo --data 'my data' --qdrant-key s3cret")
    explain, query, _ = screen.splitlines()[-3:]
    assert "s3cret" not in screen
    assert "similar trades lost" in shell(explain) and "pump_and_dump" in shell(query)


def test_kafka_gives_the_same_digest(tmp_path, kafka_settings):
    embedded = Cli(tmp_path / "embedded").json("demo")
    on_kafka = Cli(tmp_path / "kafka", **kafka_settings).json("demo")
    assert on_kafka == embedded


def test_serve_plays_the_arena_and_a_later_demo_finishes_it(tmp_path):
    cli = Cli(tmp_path)
    with cli.started("demo", "--serve", "--port", 0) as server:
        eventually(lambda: "Dashboard" in server.output.read_text())
        eventually(lambda: cli.json("state", "--desk", "demo")["agents"])
    assert server.returncode == 0
    assert cli.json("demo")["desk"] == "demo"
    assert cli.json("replay", "--verify", "--desk", "demo")["facts"] == len(arena())
