"""The log that the settings name."""

from hashlib import sha256

from pydantic import ValidationError

from ...schemas.errors import BadInput
from ...schemas.jsonl import describe
from ...streams.kafka_config import KafkaConfig
from ...streams.log import Log
from ...streams.sqlite import SqliteLog
from ..settings import Settings


def open_log(settings: Settings) -> Log:
    if settings.kafka is None:
        return SqliteLog(settings.data / "log.sqlite")
    from ...streams.kafka import KafkaLog

    return KafkaLog(_kafka_config(settings))


def named_for_log(settings: Settings, name: str) -> str:
    """A file name of this log's own. One data folder may be used with several logs."""
    if settings.kafka is None:
        return name
    address = f"{settings.kafka} {settings.kafka_prefix}"
    return f"{name}-kafka-{sha256(address.encode()).hexdigest()[:8]}"


def _kafka_config(settings: Settings) -> KafkaConfig:
    given = {
        name.removeprefix("kafka_"): value
        for name, value in settings
        if name.startswith("kafka_") and value is not None
    }
    try:
        return KafkaConfig.model_validate({"bootstrap": settings.kafka, **given})
    except ValidationError as error:
        raise BadInput(f"Kafka's settings, {describe(error)}") from None
