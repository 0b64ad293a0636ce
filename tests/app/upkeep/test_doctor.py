"""Each check passes on a sound installation, and fails when its own thing is wrong."""

import json
import os
import shutil
import socket
import tarfile
import time
from decimal import Decimal
from email.utils import formatdate
from pathlib import Path
from types import SimpleNamespace

import pytest
from confluent_kafka.admin import AdminClient, NewTopic

from hotstove.app.runtime.alerts.kinds import HALTED, Alert
from hotstove.app.runtime.alerts.outbox import Outbox
from hotstove.app.runtime.alerts.position import load_position, save_position
from hotstove.app.runtime.logs import log_exists, open_log
from hotstove.app.runtime.pipeline import open_pipeline
from hotstove.app.server.tokens import Tokens
from hotstove.app.settings import Settings
from hotstove.app.upkeep.doctor import examination, stores
from hotstove.infra.node import free_port
from hotstove.schemas import codec
from hotstove.schemas.clock import now
from hotstove.schemas.halts import Halt
from hotstove.schemas.market import Heartbeat, Tick
from hotstove.schemas.policy import PolicyChange
from hotstove.schemas.times import HOUR, MINUTE, SECOND
from hotstove.schemas.trading import Fill
from hotstove.streams.log import TOPICS
from support import traffic
from support.advising import running
from support.cli import Cli, eventually
from support.clickhouse_server import ClickHouseServer, failure
from support.loopback import LoopbackServer, Response
from support.qdrant_server import QdrantServer

SECRET = "s3cr3t-t0ken"
DESK = "default"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def examined(**flags):
    """The findings by check. Every fault has a remedy, and none shows a secret."""
    found = {}
    for finding in examination.examine(flags):
        assert (finding.remedy is not None) == (finding.status in ("warning", "failed"))
        assert SECRET not in repr(finding) and "broke off" not in finding.detail
        found.setdefault(finding.check, []).append(finding)
    assert len(found) == 11
    return found


def fault(findings, status="failed"):
    """The words of the findings that have this status, of which there is at least one."""
    said = [f"{each.detail}; {each.remedy}" for each in findings if each.status == status]
    assert said, findings
    return "\n".join(said)


def statuses(findings):
    return {each.status for each in findings}


def submit(*facts, desk=DESK):
    with open_pipeline(Settings()) as pipeline:
        pipeline.submit(desk, facts)


def limits(**values):
    return PolicyChange(time=0, set={f"limits.{key}": value for key, value in values.items()})


def tick(symbol="BTC/USDT", ago=0, price=100, **more):
    at = now() - ago
    return Tick(time=at, received=at, symbol=symbol, price=price, **more)


def bought(symbol="BTC/USDT", quantity=1):
    trade = {"quantity": Decimal(quantity), "price": Decimal(100)}
    return Fill(time=now(), agent="alice", symbol=symbol, side="buy", **trade)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_beside_a_sound_server_nothing_is_wrong_and_nobody_is_called(log_settings):
    with LoopbackServer(lambda _: Response({})) as others:
        hook = f"json://me:{SECRET}@{others.url.removeprefix('http://')}/{SECRET}"
        flags = {"alert_urls": hook, "heartbeat_s": 3600, **log_settings}
        with running(Settings(**flags)) as pipeline:
            pipeline.submit(DESK, [limits(max_order=500), tick()])
            eventually(pipeline.log.worker_running)
            pipeline.catch_up()
            ends = [pipeline.log.ends(topic) for topic in TOPICS[:3]]

            found = examined(**flags, llm_url=others.url, llm_model="m", llm_key=SECRET)

            assert [pipeline.log.ends(topic) for topic in TOPICS[:3]] == ends
    assert all(statuses(findings) == {"ok"} for findings in found.values()), found
    assert others.seen == []


def test_it_makes_no_folder_and_no_topic(tmp_path, log_settings):
    found = examined(**log_settings)

    assert "does not exist" in fault(found["log"], "warning")
    assert statuses(found["prices"]) == {"skipped"}
    assert list(tmp_path.iterdir()) == [] and not log_exists(Settings(**log_settings))


def test_it_completes_no_log_on_kafka(kafka_settings):
    admin = AdminClient({"bootstrap.servers": kafka_settings["kafka"]})
    names = [f"{kafka_settings['kafka_prefix']}.{topic}" for topic in TOPICS]

    def existing():
        return admin.list_topics(timeout=30).topics.keys() & names

    made = set()
    for some in (names[:1], names[1:]):
        made.update(some)
        for created in admin.create_topics([NewTopic(name, 1) for name in some]).values():
            created.result()
        eventually(lambda: existing() == made)

        assert "lacks a topic, or has never" in fault(examined(**kafka_settings)["log"], "warning")
        assert existing() == made


def test_without_a_server_it_says_so_and_changes_no_file(tmp_path):
    submit(tick(), desk="other")
    before = files(tmp_path)

    found = examined()

    assert "hotstove serve" in fault(found["service"], "warning")
    assert "such as 'other'" in fault(found["log"], "warning")
    assert "HOTSTOVE_ALERT_URLS" in fault(found["alerts"], "warning")
    assert {each.desk for each in found["prices"]} == {DESK, "other"}
    assert files(tmp_path) == before


def test_every_bad_setting_is_named_and_the_other_checks_go_on(tmp_path, monkeypatch):
    monkeypatch.setenv("HOTSTOVE_HEARTBEAT_S", "often")
    monkeypatch.setenv("HOTSTOVE_ALERT_URL", SECRET)
    monkeypatch.setenv("AI_MIN_CONFIDENCE", "0.7")
    (tmp_path / "hotstove.toml").write_text(f'token = "two {SECRET}"')
    (tmp_path / "hotstove.toml").chmod(0o644)

    found = examined(alert_urls=f"none://{SECRET}", llm_model="m", feed_chains=SECRET)

    failed, warned = fault(found["settings"]), fault(found["settings"], "warning")
    for words in ("HOTSTOVE_HEARTBEAT_S", "write 70", "no spaces", "NAME=URL"):
        assert words in failed
    assert "did you mean HOTSTOVE_ALERT_URLS?" in warned and "chmod 600 hotstove.toml" in warned
    assert "URL 1" in fault(found["alerts"]) and "HOTSTOVE_LLM_URL" in fault(found["advisor"])
    assert statuses(found["disk"]) == {"ok"}

    (tmp_path / "hotstove.toml").write_text("kafak = 'x'")
    assert "did you mean kafka?" in fault(examined()["settings"])


def test_a_damaged_token_a_damaged_log_and_a_set_aside_store_are_found():
    settings = Settings()
    Tokens(settings).owner_token()
    for folder in ("tokens", "qdrant.damaged"):
        (settings.data / folder).mkdir()
    (settings.data / "tokens" / f"{'0' * 64}.json").write_text("{")
    (settings.data / "log.sqlite").write_text("damaged" * 100)

    found = examined()

    assert "issue that token again" in fault(found["settings"])
    assert "restore it from a backup" in fault(found["log"])
    assert "qdrant.damaged" in fault(found["qdrant"], "warning")


def test_a_released_folder_needs_its_rebuild(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "golden/format-1/data.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")

    assert "hotstove replay --rebuild" in fault(examined()["log"])


def test_a_store_of_another_history_is_found():
    for seed in (1, 2):
        Path(".hotstove/log.sqlite").unlink(missing_ok=True)
        with open_pipeline(Settings()) as pipeline:
            pipeline.log.append(DESK, traffic.payloads(60, seed))
            pipeline.catch_up()
            if seed == 1:
                pipeline.knowledge.catch_up()
                assert statuses(examined()["qdrant"]) == {"ok"}

    assert "hotstove replay --rebuild" in fault(examined()["qdrant"])
    Path(".hotstove/log.sqlite").unlink()
    with open_pipeline(Settings()) as pipeline:
        pipeline.knowledge.rebuild()
        pipeline.log.append(DESK, traffic.payloads(60, 3))
    assert statuses(examined()["qdrant"]) == {"ok"}


@pytest.mark.parametrize(("mib", "status"), [(100, "failed"), (500, "warning")])
def test_a_disk_that_is_filling_up(monkeypatch, mib, status):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=mib << 20))

    assert f"{mib} MiB are free" in fault(examined()["disk"], status)


def test_a_data_folder_that_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    assert "is no folder" in fault(examined(data="file/data")["disk"])

    submit(tick())
    monkeypatch.setattr(os, "access", lambda path, _: path.name != "log.sqlite")
    assert "log.sqlite cannot be written" in fault(examined()["disk"])


def test_stores_that_are_down_or_hang_end_quickly_and_stop_no_other_check(monkeypatch):
    monkeypatch.setattr(stores, "TIMEOUT_S", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hanging = f"127.0.0.1:{silent.getsockname()[1]}"
        for address in (hanging, f"127.0.0.1:{free_port()}"):
            login = f"http://me:{SECRET}@{address}/books"
            found = examined(clickhouse_url=login, qdrant_url=f"http://{address}", kafka=address)

            assert "HOTSTOVE_CLICKHOUSE_URL" in fault(found["clickhouse"])
            assert "HOTSTOVE_QDRANT_URL" in fault(found["qdrant"])
            assert "cannot be reached" in fault(found["log"])
            assert (statuses(found["disk"]), statuses(found["limits"])) == ({"ok"}, {"skipped"})


def test_a_clickhouse_server_is_asked_for_its_login_and_its_time(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "TIMEOUT_S", 60)
    with ClickHouseServer(tmp_path / "server") as server:
        found = examined(clickhouse_url=server.login())
        assert statuses(found["clickhouse"]) == statuses(found["clock"]) == {"ok"}
        assert "books" not in server.query("SHOW DATABASES")

        monkeypatch.setattr(stores, "now", lambda: now() + 10 * MINUTE + 30 * SECOND)
        found = examined(clickhouse_url=server.login())
        assert "10 minutes ahead of the ClickHouse server's" in fault(found["clock"])

        server.before = lambda *_: failure(516, f"{SECRET}: Authentication failed")
        refused = examined(clickhouse_url=server.login(password=SECRET))
        assert "password" in fault(refused["clickhouse"])


def test_a_qdrant_server_is_asked_for_its_version_its_key_and_its_time(monkeypatch):
    monkeypatch.setattr(stores, "TIMEOUT_S", 60)
    with QdrantServer() as server:
        found = examined(qdrant_url=server.url)
        assert statuses(found["qdrant"]) == statuses(found["clock"]) == {"ok"}
        assert {request.method for request in server.seen} == {"GET"}

        server.date = lambda: formatdate(time.time() + 45, usegmt=True)
        assert "behind the Qdrant" in fault(examined(qdrant_url=server.url)["clock"], "warning")

        server.before = lambda request: request.path != "/" and Response(SECRET.encode(), 401)
        assert "HOTSTOVE_QDRANT_KEY" in fault(examined(qdrant_url=server.url)["qdrant"])
        server.version = "1.12.0"
        assert "upgrade it" in fault(examined(qdrant_url=server.url)["qdrant"])


def test_a_stamp_from_the_future_shows_a_wrong_clock():
    with open_log(Settings()) as log:
        log.append(DESK, [codec.encode(tick(ago=-3 * HOUR - MINUTE))])

    said = fault(examined()["clock"])

    assert "3 hours behind the log's newest stamp" in said
    assert "hotstove void --ahead" in said and "--desk default" in said


def test_a_worker_that_neither_beats_nor_folds_is_found(monkeypatch):
    monkeypatch.setattr(examination, "_FAR_BEHIND_FACTS", 0)
    with open_log(Settings()) as log, log.join_workers() as assigned:
        log.append(DESK, [codec.encode(tick(ago=10 * MINUTE))])
        assigned({})

        found = examined()

    assert "10 minutes old" in fault(found["clock"], "warning")
    assert "wait to be folded" in fault(found["service"], "warning")


def test_stale_prices_fail_where_a_position_or_a_limit_rests_on_them():
    submit(tick("SOL/USDT", 2 * HOUR, interval_s=3600), tick("ETH/USDT", HOUR), tick())
    assert fault(examined()["prices"], "warning").startswith(
        "these have stopped: ETH/USDT (60 minutes old);"
    )

    submit(bought("ETH/USDT"), bought("DOGE/USDT"))
    prices = examined()["prices"]
    assert "ETH/USDT" in fault(prices) and "hotstove feed" in fault(prices)
    assert "no tick prices DOGE/USDT" in fault(prices, "warning")

    submit(limits(stale_s=30), tick(ago=MINUTE), Heartbeat(time=now()), desk="strict")
    (strict,) = (each for each in examined()["prices"] if each.desk == "strict")
    assert "limits.stale_s refuses entries" in fault([strict])


def test_a_gate_in_the_settings_needs_a_model_before_any_server_has_applied_it(monkeypatch):
    submit(tick())
    monkeypatch.setenv("AI_GATE_BUY", "true")
    assert "HOTSTOVE_LLM_URL" in fault(examined()["advisor"])


def test_missing_limits_halts_and_tripped_limits_are_told():
    submit(tick(), bought(quantity=50))
    assert "nothing bounds the orders of alice" in fault(examined()["limits"], "warning")

    gated = PolicyChange(time=0, set={"advisor.gate_buy": True, "limits.daily_loss_pct": 1})
    submit(gated)
    sold = bought(quantity=50).model_copy(update={"side": "sell", "price": Decimal(96)})
    submit(
        sold, Halt(time=now(), reason="for the night"), Halt(time=now(), agent="alice", reason="x")
    )
    found = examined()

    said = fault(found["limits"], "warning")
    assert "the desk is halted" in said and "alice is halted" in said and "nothing" not in said
    assert "tripped: limits.daily_loss_pct of alice" in said
    assert "no model is set" in fault(found["advisor"])


def test_an_alert_that_cannot_be_delivered_fails():
    with open_log(Settings()) as log:
        position = load_position(log)
        outbox = position.outboxes["key"] = Outbox()
        outbox.add(DESK, Alert(HALTED, "alice", "halted"), now() - 3 * HOUR)
        save_position(log, position)

    found = examined(alert_urls=f"json://127.0.0.1:{free_port()}/{SECRET}")

    assert "3 hours ago has not been delivered" in fault(found["alerts"])


def test_the_command_ends_with_1_only_if_a_check_fails(tmp_path):
    assert "remedy:" in Cli(tmp_path).run("doctor").stdout

    printed = json.loads(Cli(tmp_path, heartbeat_s="often").run("doctor", "--json", exits=1).stdout)

    assert printed["ok"] is False
    assert list(printed["findings"][0]) == ["check", "status", "detail", "remedy", "desk"]
