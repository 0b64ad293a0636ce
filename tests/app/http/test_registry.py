import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.serialization import MessageField, SerializationContext

from hotstove.schemas import codec
from hotstove.schemas.kinds import MODELS
from hotstove.schemas.trading import Funding


@pytest.fixture
def registry(server):
    return SchemaRegistryClient({"url": server.url})


def test_a_stock_deserializer_reads_our_bytes(registry):
    funding = Funding(time=0, agent="alice", symbol="BTC/USDT", amount="-0.25")
    context = SerializationContext("hotstove.facts", MessageField.VALUE)

    record = AvroDeserializer(registry)(codec.encode(funding), context)

    assert (record["agent"], record["amount"]) == ("alice", funding.amount)


def test_the_subjects_cover_every_schema(registry):
    ids = [
        registry.get_version(subject, version).schema_id
        for subject in registry.get_subjects()
        for version in registry.get_versions(subject)
    ]

    assert sorted(ids) == sorted(MODELS)
    assert MODELS[registry.get_latest_version("hotstove.Decision").schema_id].kind == "decision"


def test_an_unknown_id_has_the_registrys_error_code(registry):
    with pytest.raises(SchemaRegistryError) as raised:
        registry.get_schema(9999)

    assert raised.value.error_code == 40403
