import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from hotstove.infra import docker, node
from hotstove.infra import kafka as local_kafka
from hotstove.infra.docker import DockerKafka
from hotstove.infra.java import JavaKafka
from hotstove.infra.node import LaunchError
from hotstove.streams.kafka import KafkaLog
from hotstove.streams.kafka_config import KafkaConfig


@pytest.fixture
def without_docker(monkeypatch):
    monkeypatch.setattr(DockerKafka, "obstacle", lambda: "no Docker engine is running")


def test_down_and_up_keep_the_data_and_a_writer_waits(java_kafka, without_docker, tmp_path):
    folder, port = tmp_path / "a földer", node.free_port()
    try:
        broker = local_kafka.up(folder, port)
        config = KafkaConfig(bootstrap=broker.bootstrap, partitions=1, timeout_s=120)
        with KafkaLog(config) as log:
            log.append("desk", [b"kept"])
        assert local_kafka.up(folder).pid == broker.pid
        with pytest.raises(LaunchError, match="already runs"):
            local_kafka.up(folder, node.free_port())

        with KafkaLog(config) as log, ThreadPoolExecutor(1) as thread:
            assert local_kafka.down(folder)
            assert not node.answers(port)
            assert not local_kafka.down(folder)
            appending = thread.submit(log.append, "desk", [b"waited"])

            assert local_kafka.up(folder).port == port
            assert appending.result() == [1]
            assert [record[2] for record in log.scan(("facts", 0), 0)] == [b"kept", b"waited"]
    finally:
        JavaKafka(folder).kill()


def test_a_port_in_use_is_named(java_kafka, tmp_path):
    with socket.create_server((node.HOST, 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(LaunchError, match=f"port {port}"):
            java_kafka(tmp_path, port).start()


def test_a_stale_pid_file_names_no_process(tmp_path):
    (tmp_path / "kafka.pid").write_text("12345")
    assert JavaKafka(tmp_path).pid is None


def test_with_no_engine_the_message_names_both(without_docker, monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(LaunchError, match="no Docker engine is running, and Java is not installed"):
        local_kafka.up(tmp_path / "kafka")
    assert not local_kafka.down(tmp_path / "kafka")


def test_docker_is_preferred_and_publishes_on_loopback(monkeypatch, tmp_path):
    """Against a stand-in for the `docker` command: this shows what we ask, not that it works."""
    asked, containers, port = {}, [], node.free_port()

    def command(verb, *arguments, **_):
        asked[verb] = arguments
        containers[:] = {"run": ["id"], "rm": []}.get(verb, containers)
        return "".join(containers) if verb == "ps" else ""

    monkeypatch.setattr(docker, "_docker", command)
    monkeypatch.setattr(docker, "answers", lambda _: bool(containers))
    broker = local_kafka.up(tmp_path, port)
    assert broker.engine == "docker"
    assert f"--publish=127.0.0.1:{port}:9092" in asked["run"]
    assert local_kafka.down(tmp_path)
    assert asked["stop"] == asked["rm"] == (broker.name,)
    assert not local_kafka.down(tmp_path)
