"""Logins and certificates, on a broker that demands both."""

import datetime
import ipaddress
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka.admin import (
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hotstove.infra import node
from hotstove.schemas.errors import BadInput, Unavailable
from hotstove.streams.kafka import KafkaLog
from hotstove.streams.kafka_config import KafkaConfig
from support.cli import eventually
from support.secured_kafka import SecuredKafka


def self_signed(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=test broker")
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(node.HOST))])
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    certificate = builder.add_extension(hosts, False).sign(key, hashes.SHA256()).public_bytes(pem)
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "cert.pem").write_bytes(certificate)
    (folder / "key.pem").write_bytes(secret)
    (folder / "both.pem").write_bytes(secret + certificate)


@pytest.fixture(scope="module")
def settings(java_kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    self_signed(folder)
    certificate, both = folder / "cert.pem", folder / "both.pem"
    broker = SecuredKafka(folder / "kafka", "desk", "hot-secret", both, client_ca=certificate)
    try:
        broker.start()
        admin = AdminClient({"bootstrap.servers": broker.bootstrap})
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            info = ScramCredentialInfo(mechanism, 4096)
            user = UserScramCredentialUpsertion("desk", info, b"hot-secret")
            admin.alter_user_scram_credentials([user])["desk"].result()
        del admin
        yield {
            "bootstrap": broker.secure_bootstrap,
            "partitions": 1,
            "ca_file": certificate,
            "cert_file": certificate,
            "key_file": folder / "key.pem",
            "username": "desk",
            "password": "hot-secret",
        }
    finally:
        broker.kill()


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_every_client_logs_in(settings, mechanism):
    config = KafkaConfig(**settings, sasl_mechanism=mechanism, prefix=mechanism)
    with KafkaLog(config) as log, log.join_workers() as assigned:
        log.append("a", [b"fact"])
        assert list(log.scan(("facts", 0), 0)) == [(0, "a", b"fact")]
        eventually(lambda: assigned({}) == {0})


def test_the_key_may_share_a_file_and_the_system_may_name_the_authority(settings, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(settings["ca_file"]))
    both = settings["ca_file"].with_name("both.pem")
    changed = {"ca_file": None, "cert_file": both, "key_file": None}
    with KafkaLog(KafkaConfig(**settings | changed)) as log:
        assert log.append("a", [b"fact"]) == [0]


def test_a_wrong_setting_is_refused_and_no_secret_is_shown(settings, capfd):
    wrongs = [
        {"password": "cold-secret"},
        {"password": "cold-secret", "sasl_mechanism": "SCRAM-SHA-512"},
        {"ca_file": None},
        {"cert_file": None},
        {"ca_file": None, "cert_file": None},
        {"bootstrap": settings["bootstrap"].replace(node.HOST, "localhost")},  # Not its name.
    ]
    with ThreadPoolExecutor(len(wrongs)) as pool:
        for opened in [pool.submit(KafkaLog, KafkaConfig(**settings | w)) for w in wrongs]:
            with pytest.raises(Unavailable, match="TLS and SASL") as refusal:
                opened.result()
            assert "secret" not in str(refusal.value)
    assert capfd.readouterr().err == ""


def test_a_certificate_that_cannot_be_read_is_refused(tmp_path):
    (tmp_path / "ca.pem").write_text("no certificate")
    with pytest.raises(BadInput, match="must be a PEM file"):
        KafkaLog(KafkaConfig(bootstrap="127.0.0.1:1", ca_file=tmp_path / "ca.pem"))
