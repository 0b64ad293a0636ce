"""Backups of running services, restored onto either log."""

import json
import stat
import tarfile
import threading
from itertools import count
from pathlib import Path
from zipfile import ZipFile

import pytest

from hotstove.app.runtime.alerts import delivery
from hotstove.app.runtime.alerts.position import load_position
from hotstove.app.runtime.chain_desk import ChainDesk
from hotstove.app.runtime.logs import open_log
from hotstove.app.runtime.pipeline import open_pipeline
from hotstove.app.server.tokens import OWNER, Caller, Tokens
from hotstove.app.settings import Settings
from hotstove.app.upkeep import restore as restoring
from hotstove.app.upkeep.backup import back_up
from hotstove.app.upkeep.backup_file import open_backup
from hotstove.schemas.chains import ChainCursor
from hotstove.schemas.clock import now
from hotstove.schemas.corrections import Void
from hotstove.schemas.errors import BadInput, HotstoveError, Unavailable
from hotstove.schemas.halts import Halt
from hotstove.schemas.market import Tick
from hotstove.schemas.policy import PolicyChange
from hotstove.schemas.trading import Signal
from hotstove.streams.replay import replay
from support import traffic
from support.advising import running, settings_for
from support.cli import Cli, eventually
from support.logs import raw
from support.loopback import LoopbackServer, Response
from support.model_server import ModelServer

GOLDEN = Path(__file__).parents[2] / "golden"
ALICE = Caller(role="agent", name="alice", desk="a")
DESKS = ("a", "../b/ü")


@pytest.fixture
def backup(tmp_path):
    """A small one, of two desks."""
    settings = Settings(data=tmp_path / "source")
    with open_log(settings) as log:
        for seed, desk in enumerate(DESKS):
            log.append(desk, traffic.payloads(20, seed))
    Tokens(settings).owner_token()
    Tokens(settings).issue(ALICE, now=0)
    back_up(settings, tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def restore(settings, path):
    with open_backup(path) as opened:
        return {each.desk: each for each in restoring.restore(settings, opened)}


def messages(log, desk):
    return [message for _, message in raw(log, "facts", desk)]


def rewritten(path, change=lambda manifest: None, **members):
    with ZipFile(path) as archive:
        manifest, facts = json.loads(archive.read("manifest.json")), archive.read("facts.avro")
    change(manifest)
    contents = {"manifest.json": json.dumps(manifest), "facts.avro": facts, **members}
    with ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def test_a_backup_goes_to_kafka_and_back_with_the_same_digests_and_tokens(tmp_path, kafka_settings):
    source = Settings(data=tmp_path / "source")
    owner, (issued, _) = Tokens(source).owner_token(), Tokens(source).issue(ALICE, now=0)
    stamp = {"time": traffic.START + 400 * traffic.MINUTE, "received": traffic.RECEIVED}
    with open_pipeline(source) as pipeline:
        for seed, desk in enumerate(DESKS):
            pipeline.log.append(desk, [*traffic.payloads(400, seed), b"garbage"])
            fills = [fact.id for fact in pipeline.facts(desk) if fact.kind == "fill"]
            cursor = ChainCursor(chain="base", cursor="7@8", **stamp)
            pipeline.submit(desk, [Void(ids=fills[2:4], reason="wrong", **stamp), cursor])
        states = {desk: pipeline.state(desk) for desk in DESKS}
        held = {desk: messages(pipeline.log, desk) for desk in DESKS}

    targets = (
        Settings(data=tmp_path / "kafka", **kafka_settings),
        Settings(data=tmp_path / "embedded"),
    )
    for target in targets:
        file = target.data.with_suffix(".zip")
        back_up(source, file)
        restored = restore(target, file)

        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert (Tokens(target).caller(owner), Tokens(target).caller(issued)) == (OWNER, ALICE)
        with open_pipeline(target) as pipeline:
            for desk in DESKS:
                assert restored[desk].digest == states[desk]["digest"]
                assert (pipeline.state(desk), messages(pipeline.log, desk)) == (
                    states[desk],
                    held[desk],
                )
                assert replay(pipeline.log, desk, verify=True).verified
                assert ChainDesk(pipeline.desks, desk).view("base").cursor == "7@8"
        source = target


def test_a_backup_is_of_one_moment_while_facts_arrive(tmp_path, log_settings):
    settings, numbers = Settings(data=tmp_path / "source", **log_settings), count(1)
    with running(settings) as pipeline:

        def arrive(*_):
            tick = Tick(time=traffic.START + next(numbers), symbol="A/B", price=1)
            sender = threading.Thread(target=lambda: [pipeline.submit(d, [tick]) for d in DESKS])
            sender.start()
            sender.join()

        arrive()
        back_up(settings, tmp_path / "backup.zip", report=arrive)
        assert all(len(messages(pipeline.log, desk)) > 1 for desk in DESKS)

    restored = restore(Settings(data=tmp_path / "target"), tmp_path / "backup.zip")
    assert [restored[desk].facts for desk in DESKS] == [1, 1]


def test_a_restored_server_repeats_no_alert_and_no_call(tmp_path, log_settings, monkeypatch):
    monkeypatch.setattr(delivery, "GATHER_S", 0.1)

    def act(pipeline, name):
        asked = Signal(id=name, time=now(), agent=name, symbol="BTC/USDT", side="buy")
        pipeline.submit("a", [asked])
        eventually(lambda: any(getattr(e, "signal", "") == name for e in decisions(pipeline)))
        pipeline.submit("a", [Halt(time=now(), agent=name, reason=f"{name} rests")])
        eventually(lambda: any(f"{name} rests".encode() in each.body for each in hook.seen))

    def decisions(pipeline):
        return [event for event in pipeline.derived("a") if event.kind == "decision"]

    with ModelServer() as model, LoopbackServer(lambda _: Response({})) as hook:
        alerts = {"alert_urls": hook.url.replace("http", "json")}
        source = settings_for(tmp_path / "source", model, **alerts)
        target = settings_for(tmp_path / "target", model, **alerts, **log_settings)
        with open_log(target) as log:
            load_position(log)  # A server has been started on the empty log once.
        with running(source) as pipeline:
            caps = {"advisor.gate_buy": True, "advisor.timeout_s": 600, "advisor.max_time_s": 600}
            pipeline.submit("a", [PolicyChange(time=0, set=caps)])
            act(pipeline, "before")
            pipeline.log.append("a", [b"garbage"])
            back_up(source, tmp_path / "backup.zip")
        model.requests.clear()
        hook.seen.clear()

        restore(target, tmp_path / "backup.zip")
        with running(target) as pipeline:
            act(pipeline, "after")

    assert len(model.requests) == 1
    assert [len(json.loads(each.body)["message"].splitlines()) for each in hook.seen] == [1]


def test_a_restore_overwrites_no_fact_and_runs_beside_no_server(tmp_path, log_settings, backup):
    target = Settings(data=tmp_path / "target", **log_settings)
    with running(target) as pipeline:
        eventually(pipeline.log.worker_running)
        with pytest.raises(BadInput, match="stop it"):
            restore(target, backup)
        pipeline.log.append("mine", traffic.payloads(1))
        with pytest.raises(BadInput, match="overwrites none"):
            restore(target, backup)
        assert pipeline.desks.names() == ["mine"]
    assert Tokens(target).stored().count == 0


def test_a_restore_replaces_no_token_no_open_log_and_no_damaged_one(tmp_path, backup):
    target = Settings(data=tmp_path / "target")
    with open_log(target), pytest.raises(BadInput, match="another process"):
        restore(target, backup)
    (target.data / "log.sqlite").write_bytes(b"damaged" * 100)
    with pytest.raises(BadInput, match=r"move log\.sqlite\* away"):
        restore(target, backup)
    (target.data / "log.sqlite").unlink()
    Tokens(target).owner_token()
    with pytest.raises(BadInput, match="another owner's token"):
        restore(target, backup)
    with open_log(target) as log:
        log.append("a", traffic.payloads(1, seed=9))
    with pytest.raises(BadInput, match="holds facts"):  # Deleting the token would not help.
        restore(target, backup)
    with pytest.raises(BadInput, match="is no folder"):
        restore(Settings(data=backup), backup)


def test_a_read_model_of_the_lost_log_is_not_mixed_with_the_restored_one(tmp_path, backup):
    target = Settings(data=tmp_path / "target")
    with open_pipeline(target) as pipeline:
        pipeline.log.append("a", traffic.payloads(5, seed=9))
        pipeline.catch_up()
        pipeline.knowledge.catch_up()
    (target.data / "log.sqlite").unlink()

    with pytest.raises(HotstoveError, match="replay --rebuild"):
        restore(target, backup)
    with open_pipeline(target) as pipeline:
        pipeline.knowledge.rebuild()
    assert len(restore(target, backup)) == 2


def test_a_restore_that_is_cut_short_shows_nothing_and_can_be_repeated(
    tmp_path, log_settings, backup, monkeypatch
):
    def lose_the_log(stage, done, total):
        if done > 25:
            raise Unavailable("gone")

    monkeypatch.setattr(restoring, "_BATCH_FACTS", 7)
    target = Settings(data=tmp_path / "target", **log_settings)
    with open_backup(backup) as opened, pytest.raises(Unavailable):
        restoring.restore(target, opened, lose_the_log)

    assert Tokens(target).stored().count == 0
    if target.kafka:
        with pytest.raises(HotstoveError, match="only a part of the backup"):
            open_log(target)
    else:
        assert not list(target.data.rglob("*.sqlite"))
    restore(target, backup)
    with open_log(target) as log:
        assert [messages(log, desk) for desk in DESKS] == [traffic.payloads(20, s) for s in (0, 1)]


def test_no_cut_or_flipped_byte_gets_through(backup, tmp_path):
    def content(path):
        with open_backup(path) as opened:
            return opened.manifest, list(opened.facts())

    whole, sound, copy = backup.read_bytes(), content(backup), tmp_path / "copy.zip"
    for at in range(0, len(whole), 3):
        copy.write_bytes(whole[:at])
        with pytest.raises(BadInput, match="nothing was changed"):
            content(copy)
        copy.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            assert content(copy) == sound  # Some bytes of a ZIP file mean nothing to us.
        except BadInput as error:
            assert "nothing was changed" in str(error)


@pytest.mark.parametrize(
    ("change", "members", "why"),
    [
        (lambda m: m.update(format=2, more=1), {"more": ""}, "newer hotstove"),
        (lambda m: m.update(fold_version=99), {}, "newer hotstove"),
        (lambda m: m["schema_ids"].append(9999), {}, "newer hotstove"),
        (lambda m: m["desks"].update(a=21), {}, "manifest counts"),
        (lambda m: None, {"../token": "mine"}, "other files"),
        (lambda m: None, {"facts.avro": "text"}, "damaged"),
        (lambda m: None, {"manifest.json": "[]"}, "manifest"),
        (
            lambda m: m["tokens"]["issued"].update({"../x": m["tokens"]["issued"].popitem()[1]}),
            {},
            "tokens",
        ),
    ],
)
def test_an_unsound_file_is_refused_before_anything_is_made(tmp_path, backup, change, members, why):
    rewritten(backup, change, **members)

    with pytest.raises(BadInput, match=why):
        restore(Settings(data=tmp_path / "target"), backup)
    assert not (tmp_path / "target").exists()


def test_a_backup_replaces_no_file_makes_no_log_and_leaves_no_part(tmp_path, log_settings, backup):
    def fail(*_):
        raise Unavailable("gone")

    source, before = Settings(data=tmp_path / "source"), set(tmp_path.iterdir())
    with pytest.raises(BadInput, match="replaces no file"):
        back_up(source, backup)
    with pytest.raises(BadInput, match="holds no facts"):
        back_up(Settings(data=tmp_path / "mistyped", **log_settings), tmp_path / "new.zip")
    with pytest.raises(Unavailable, match="gone"):
        back_up(source, tmp_path / "new.zip", fail)
    with pytest.raises(Unavailable, match="check its folder"):
        back_up(source, tmp_path / "missing" / "new.zip")
    assert set(tmp_path.iterdir()) == before


def test_the_commands_take_a_released_folder_that_is_not_yet_rebuilt(tmp_path):
    with tarfile.open(GOLDEN / "format-1" / "data.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    cli = Cli(tmp_path)

    taken = cli.json("backup", "old.zip")
    (desk,) = cli.json("restore", "old.zip", "--data", "new")["desks"]

    with open_log(Settings(data=cli.data)) as log:
        folded = replay(log, "default")
    assert taken["desks"] == [{"desk": "default", "facts": folded.facts}]
    assert desk == {"desk": "default", "facts": folded.facts, "digest": folded.digest}


def test_the_first_formats_sample_restores(tmp_path):
    """Every later version must pass this with the file as it is."""
    target = Settings(data=tmp_path, token="the-owners")

    restored = restore(target, GOLDEN / "backup-1.zip")

    assert {desk: each.facts for desk, each in restored.items()} == dict.fromkeys(DESKS, 20)
    assert [grant.caller for grant in Tokens(target).grants()] == [ALICE]
    with open_pipeline(target) as pipeline:
        assert [len(list(pipeline.facts(desk))) for desk in DESKS] == [20, 20]
