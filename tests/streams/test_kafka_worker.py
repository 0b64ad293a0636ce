"""Workers on Kafka: sharing partitions, stray messages and logins."""

import datetime
import ipaddress

import pytest
from confluent_kafka import Producer
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hotstove.infra import node
from hotstove.schemas.errors import Unavailable
from hotstove.streams.kafka import KafkaLog
from hotstove.streams.kafka_config import KafkaConfig
from hotstove.streams.progress import lag, wait_folded
from hotstove.streams.reader import Reader
from hotstove.streams.repository import DeskRepository
from support.cli import eventually
from support.logs import expected, working
from support.secured_kafka import SecuredKafka
from support.traffic import payloads

FACTS = payloads(300)


def append_and_wait(log, desk, facts):
    assert wait_folded(log, log.partition_of(desk), log.append(desk, facts)[-1], timeout_s=120)


def assert_clean(log, desk):
    assert list(Reader(log, desk).backlog()) == expected(log, desk) != []


def test_workers_share_the_partitions_and_take_them_back(kafka_log, reopen):
    names = list({kafka_log.partition_of(desk): desk for desk in "abcdef"}.values())
    with working(reopen(kafka_log)) as first:
        for desk in names:
            append_and_wait(kafka_log, desk, FACTS[:100])
        with working(reopen(kafka_log)) as second:
            eventually(lambda: [sum(map(w.folds, names)) for w in (first, second)] == [1, 1])
            for desk in names:
                append_and_wait(kafka_log, desk, FACTS[100:200])
        for desk in names:
            append_and_wait(kafka_log, desk, FACTS[200:])
    for desk in names:
        assert_clean(kafka_log, desk)


def test_messages_of_no_desk_are_rejected_on_a_stray_one(kafka_log, kafka):
    producer, elsewhere = Producer({"bootstrap.servers": kafka}), 1 - kafka_log.partition_of("a")
    for key in (None, b"\xff", b"a"):
        producer.produce(kafka_log.config.topic("facts"), FACTS[0], key, partition=elsewhere)
    producer.flush()
    with working(kafka_log):
        append_and_wait(kafka_log, "a", FACTS)
        eventually(lambda: lag(kafka_log) == 0)
    assert_clean(kafka_log, "a")
    strays = list(Reader(kafka_log, f"_stray.{elsewhere}").backlog())
    assert [("murmur2" in event.message, event.position) for event in strays] == [
        (True, position) for position in range(3)
    ]
    assert DeskRepository(kafka_log).names() == ["a"]


def self_signed(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=test broker")
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(node.HOST))])
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    certificate = builder.add_extension(hosts, False).sign(key, hashes.SHA256()).public_bytes(pem)
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "ca.pem").write_bytes(certificate)
    (folder / "broker.pem").write_bytes(secret + certificate)
    return folder / "ca.pem", folder / "broker.pem"


def test_sasl_over_tls(java_kafka, tmp_path):
    ca_file, pem = self_signed(tmp_path)
    broker = SecuredKafka(tmp_path / "kafka", "desk", "hot-secret", pem)
    settings = {
        "bootstrap": broker.secure_bootstrap,
        "partitions": 1,
        "ca_file": ca_file,
        "username": "desk",
        "password": "hot-secret",
    }
    try:
        broker.start()
        with KafkaLog(KafkaConfig(**settings)) as log, working(log):
            append_and_wait(log, "a", FACTS)
            assert_clean(log, "a")
        for wrong in ({"password": "cold-secret"}, {"ca_file": None, "tls": True}):
            with pytest.raises(Unavailable, match="TLS and SASL") as refusal:
                KafkaLog(KafkaConfig(**settings | wrong))
            assert "secret" not in str(refusal.value)
    finally:
        broker.kill()
