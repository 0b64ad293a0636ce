"""Prints every derived event once, as JSON Lines, with confluent-kafka and none of hotstove's code.

It needs `pip install "confluent-kafka[avro]"`, and `hotstove serve` as its schema registry.
"""

import argparse
import json
import sys
import uuid
from collections import Counter
from contextlib import closing, suppress

from confluent_kafka import Consumer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext


def follow(consumer: Consumer, topic: str, deserialize: AvroDeserializer) -> None:
    last_seqs: Counter[tuple[str, int]] = Counter()
    consumer.subscribe([topic])
    while True:
        if (message := consumer.poll(1)) is None:
            continue
        if message.error():
            sys.exit(str(message.error()))
        event = deserialize(message.value(), SerializationContext(topic, MessageField.VALUE))
        output = event["desk"], event["fold_version"]  # A new version starts at 1 again.
        if event["seq"] <= last_seqs[output]:
            continue  # A restarted worker wrote it again.
        if event["seq"] > last_seqs[output] + 1:
            sys.exit(f"event {last_seqs[output] + 1} of desk {event['desk']!r} is missing")
        last_seqs[output] = event["seq"]
        kind = dict(message.headers())["kind"].decode()
        print(json.dumps({"kind": kind, **event}, default=str), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kafka", help="bootstrap servers, like 127.0.0.1:9092")
    parser.add_argument("--registry", default="http://127.0.0.1:8451")
    parser.add_argument("--prefix", default="hotstove", help="of the topics")
    given = parser.parse_args()

    settings = {
        "bootstrap.servers": given.kafka,
        "group.id": f"stock-consumer-{uuid.uuid4()}",  # A new group reads from the start.
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
    }
    deserialize = AvroDeserializer(SchemaRegistryClient({"url": given.registry}))
    with closing(Consumer(settings)) as consumer, suppress(KeyboardInterrupt):
        follow(consumer, f"{given.prefix}.derived", deserialize)


if __name__ == "__main__":
    main()
