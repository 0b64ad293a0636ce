"""The short commands, on a desk where a bot has lost three times and was then refused."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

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
def on_kafka(tmp_path, kafka, topic_prefix):
    return Cli(tmp_path / "copy", kafka=kafka, kafka_prefix=topic_prefix, kafka_partitions=1)


def test_state_now_and_at_a_time(cli):
    ann = cli.json("state", "--at", at(11))["agents"]["ann"]
    assert (ann["outcomes"], ann["realized_pnl"]) == (1, {"USDT": "-10"})
    assert ann["positions"]["BTC/USDT"]["quantity"] == "1"
    row = next(line for line in cli.run("state").stdout.splitlines() if "ann" in line)
    assert "50 Solid" in row and "-30.00 USDT" in row


def test_an_empty_desk_points_to_the_others(cli):
    assert "--desk: default" in cli.run("state", "--desk", "typo").stderr


def test_query_prints_tables_and_csv_in_which_text_is_no_formula(cli):
    sql = "SELECT '=1+1' AS text, sum(pnl) AS pnl FROM outcomes WHERE NOT shadow"
    assert cli.run("query", sql, "--csv").stdout == "text,pnl\n'=1+1,-30\n"
    assert cli.run("query", "-", stdin=sql).stdout.split()[-2:] == ["=1+1", "-30"]


def test_rebuild_restores_a_deleted_clickhouse_folder(cli):
    before = cli.json("query", DECISIONS)
    assert [row["reason"] for row in before] == [*["allowed"] * 3, "memory_veto"]
    shutil.rmtree(cli.data / "clickhouse")
    assert cli.json("replay", "--rebuild", "--verify")["verified"]
    assert cli.json("query", DECISIONS) == before


def test_read_models_that_outlive_their_log_are_refused(cli):
    for file in cli.data.glob("log.sqlite*"):
        file.unlink()
    longer = "\n".join(json.dumps(asks(f"other-{n}", n)) for n in range(100))
    assert "replay --rebuild" in cli.run("ingest", "-", stdin=longer, exits=1).stderr


def test_verify_names_an_altered_event(cli):
    with closing(sqlite3.connect(cli.data / "log.sqlite")) as log, log:
        stored = log.execute("SELECT offset, payload FROM derived").fetchall()
        offset, payload = [row for row in stored if codec.kind_of(row[1]) == "decision"][-1]
        altered = codec.decode(payload).model_copy(update={"allowed": True})
        log.execute(
            "UPDATE derived SET payload = ? WHERE offset = ?", (codec.encode(altered), offset)
        )
    failed = cli.run("replay", "--verify", exits=1)
    assert f"event {altered.seq} (decision" in failed.stderr and "allowed" in failed.stderr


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


@pytest.mark.parametrize(
    ("line", "told"),
    [
        (["override", "s9"], "no recent signal 's9'"),
        (["policy", "--set", "veto.losses=2", "--set", "veto.rule=luck"], "veto.rule"),
        (["context", "bob"], "no agent 'bob'"),
        (["state", "--at", "yesterday"], "ISO 8601"),
        (["tail", "--kind", "decisions"], "use one of"),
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
