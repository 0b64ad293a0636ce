"""The short commands, on a desk where a bot has lost three times and was then refused."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hotstove.app.runtime.logs import open_log
from hotstove.app.settings import Settings
from hotstove.schemas import codec
from support.cli import Cli, eventually
from support.history import asks, at, burned_bot

DECISIONS = "SELECT signal, allowed, reason, time FROM decisions ORDER BY seq"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("original"))
    cli.ingest(burned_bot())
    return cli


@pytest.fixture
def cli(original, tmp_path):
    shutil.copytree(original.folder, tmp_path / "copy", symlinks=True)
    return Cli(tmp_path / "copy")


@pytest.fixture
def on_kafka(tmp_path, kafka_settings):
    return Cli(tmp_path / "copy", **kafka_settings)


def test_state_now_and_at_a_time(cli):
    ann = cli.json("state", "--at", at(11))["agents"]["ann"]
    assert (ann["outcomes"], ann["realized_pnl"]) == (1, {"USDT": "-10"})
    assert ann["positions"]["BTC/USDT"]["quantity"] == "1"
    row = next(line for line in cli.run("state").stdout.splitlines() if "ann" in line)
    assert "50 Solid" in row and "-30.00 USDT" in row


def test_an_empty_desk_points_to_the_others(cli):
    assert "--desk: default" in cli.run("state", "--desk", "typo").stderr
    replayed = cli.run("replay", "--verify", "--desk", "typo")
    assert "--desk: default" in replayed.stderr and "Verified" not in replayed.stdout


def test_query_prints_tables_and_csv_in_which_text_is_no_formula(cli):
    sql = """SELECT '=1+1' AS text, toFixedString('@', 1) AS fixed, map(toDate(0), 2) AS days,
        sum(pnl) AS pnl FROM outcomes WHERE NOT shadow"""
    assert cli.run("query", sql, "--csv").stdout.splitlines() == [
        "text,fixed,days,pnl",
        """\'=1+1,\'@,"{""1970-01-01"": 2}",-30""",
    ]
    row = cli.run("query", "-", stdin=sql).stdout.splitlines()[-1]
    assert row == '=1+1  @      {"1970-01-01": 2}  -30'


def test_rebuild_restores_a_deleted_clickhouse_folder(tmp_path, log_settings):
    cli = Cli(tmp_path, **log_settings)
    cli.ingest(burned_bot())
    before = cli.json("query", DECISIONS)
    assert [row["reason"] for row in before] == [*["allowed"] * 3, "memory_veto"]
    (folder,) = cli.data.glob("clickhouse*")
    shutil.rmtree(folder)
    assert cli.json("replay", "--rebuild", "--verify")["verified"]
    assert folder.exists() and cli.json("query", DECISIONS) == before


def test_rows_that_clickhouse_lost_are_refilled_and_never_just_missing(cli):
    part = "SELECT path FROM system.parts WHERE table = 'stored_decisions' AND active"
    Path(cli.json("query", part)[0]["path"], "data.bin").write_bytes(b"")
    assert len(cli.json("query", DECISIONS)) == 4


def test_read_models_that_outlive_their_log_are_refused(cli):
    for file in cli.data.glob("log.sqlite*"):
        file.unlink()
    longer = "\n".join(json.dumps(asks(f"other-{n}", n)) for n in range(100))
    assert "replay --rebuild" in cli.run("ingest", "-", stdin=longer, exits=1).stderr


def test_verify_names_an_altered_event(original, tmp_path, log_settings):
    """Kafka cannot change a record, so the log is copied with one event changed on the way."""
    cli = Cli(tmp_path, **log_settings)
    with open_log(Settings(data=original.data)) as source:
        facts, events = (
            [payload for _, _, payload in source.scan((topic, "default"), 0)]
            for topic in ("facts", "derived")
        )
    veto = [event for event in map(codec.decode, events) if event.kind == "decision"][-1]
    events[veto.seq - 1] = codec.encode(veto.model_copy(update={"allowed": True}))
    with open_log(Settings(data=cli.data, **log_settings)) as log:
        log.append("default", facts)
        log.write(("derived", log.partition_of("default")), [("default", e) for e in events])
    failed = cli.run("replay", "--verify", "--json", exits=1)
    assert json.loads(failed.stdout)["verified"] is False
    assert f"event {veto.seq} (decision" in failed.stderr and "differs in allowed" in failed.stderr


def test_tail_prints_derived_events_and_on_request_facts(cli):
    everything = cli.lines("tail", "--from-start")
    assert [event["seq"] for event in everything] == list(range(1, len(everything) + 1))
    assert cli.lines("tail", "-n", 3) == everything[-3:]
    asked = cli.lines("tail", "--kind", "signal", "--kind", "decision", "-n", 4)
    assert [event["kind"] for event in asked] == ["signal", "decision"] * 2


def test_tail_follows_an_override_that_keeps_the_old_decision_and_the_clock(cli):
    with cli.started("tail", "--follow", "--kind", "decision") as tail:
        eventually(lambda: "memory_veto" in tail.output.read_text())
        decision = cli.json("override", "s3", "--reason", "I know better")
        eventually(lambda: '"reason": "override"' in tail.output.read_text())
    assert (decision["allowed"], decision["reason"], decision["time"]) == (True, "override", at(30))
    assert tail.returncode == 0


def test_a_policy_change_bears_on_later_signals(cli):
    assert cli.json("policy", "--set", "veto.losses=4")["veto.losses"] == 4
    cli.ingest([asks("s4", 31)])
    decisions = cli.lines("tail", "--kind", "decision", "-n", 2)
    assert [(d["allowed"], d["time"]) for d in decisions] == [(False, at(30)), (True, at(31))]
    rule = ["--set", "rules.cold.when=Streak<=-3", "--set", "rules.cold.mode=enforce"]
    rule += ["--set", "rules.young.when=token_age < 1h"]
    said = cli.run("policy", "--set", "veto.losses=6", *rule)
    assert "young lets it pass" in said.stderr
    assert "can never refuse" in said.stderr and "cold may refuse for good" in said.stderr
    assert "streak <= -3" in said.stdout


@pytest.mark.parametrize(
    ("line", "told"),
    [
        (["override", "s9"], "no recent signal 's9'"),
        (["policy", "--set", "veto.losses=2", "--set", "veto.rule=luck"], "veto.rule"),
        (["policy", "--set", "rules.typo.mode=enforce"], "there is no rule typo"),
        (["context", "bob"], "no agent 'bob'"),
        (["state", "--at", "yesterday"], "ISO 8601"),
        (["tail", "--kind", "decisions"], "use one of"),
        (["brief", "caf\udce9"], "UTF-8"),
    ],
)
def test_bad_input_exits_2_and_appends_nothing(cli, line, told):
    assert told in cli.run(*line, exits=2).stderr
    with closing(sqlite3.connect(cli.data / "log.sqlite")) as log:
        assert log.execute("SELECT count(*) FROM facts").fetchone() == (len(burned_bot()),)


def test_context_holds_the_agents_memory_and_the_brief(cli):
    first_line = cli.json("brief", "btcusdt")["chunks"][0]
    assert first_line["source"] == "seed"
    text = cli.run("context", "ann").stdout
    assert "[seed]" in text and "3 of 3 similar trades lost" in text


def test_an_export_gives_the_same_digest_on_kafka_in_the_same_data_folder(cli, on_kafka):
    cli.run("override", "s3")
    on_kafka.run("ingest", "-", stdin=cli.run("export").stdout)
    replayed = on_kafka.json("replay", "--verify")
    assert replayed["verified"] and replayed["digest"] == cli.json("state")["digest"]
    on_kafka.run("override", "s3", "--refuse")
    assert len(on_kafka.json("query", DECISIONS)) == 6
