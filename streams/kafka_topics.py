"""Creates the topics, and refuses any that could lose a fact or reorder a desk."""

from aiokafka import TopicPartition, errors
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from ..schemas.errors import HotstoveError
from .kafka_config import KafkaConfig
from .kafka_wire import Wire, check
from .log import CACHES, TOPICS, Topic

_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_MEBIBYTE = 1024 * 1024
_SETTINGS: dict[Topic, dict[str, str]] = {
    "facts": _FOR_EVER,
    "derived": _FOR_EVER | {"max.message.bytes": str(8 * _MEBIBYTE)},
    # Kafka compacts only closed segments, so these are small.
    "snapshots": {
        "cleanup.policy": "compact",
        "segment.bytes": str(64 * _MEBIBYTE),
        "max.message.bytes": str(8 * _MEBIBYTE),
    },
    "progress": {"cleanup.policy": "compact", "segment.bytes": str(8 * _MEBIBYTE)},
}
_PARTITION_COUNT_KEY = b"partitions"


async def prepare_topics(wire: Wire, config: KafkaConfig) -> int:
    """Return the number of partitions. Safe to repeat, and to run from many processes at once."""
    counts = await _partition_counts(wire, config)
    if missing := [topic for topic in TOPICS if topic not in counts]:
        await _create(wire, config, missing, counts.get("facts", config.partitions))
        counts = await _partition_counts(wire, config)
        if len(counts) < len(TOPICS):
            raise errors.LeaderNotAvailableError  # not on every broker yet; the caller retries
    await wire.watch([config.topic(topic) for topic in TOPICS])
    await _require_kept_for_ever(wire, config)
    original = await _original_count(wire, config, counts["progress"])
    for topic, count in counts.items():
        if count != original:
            raise HotstoveError(
                f"the topic {config.topic(topic)} has {count} partitions, but this log began with "
                f"{original}, so its desks would change partition and lose their order; "
                "see 'Changing the partition count' in docs/kafka.md"
            )
    return original


async def _partition_counts(wire: Wire, config: KafkaConfig) -> dict[Topic, int]:
    # Asking for a topic by name would make some clusters create it, with their default retention.
    found = {t["topic"]: len(t["partitions"]) for t in await wire.admin.describe_topics()}
    return {topic: count for topic in TOPICS if (count := found.get(config.topic(topic)))}


async def _create(wire: Wire, config: KafkaConfig, topics: list[Topic], partitions: int) -> None:
    replication = config.replication or min(wire.broker_count(), 3)
    in_sync = {"min.insync.replicas": str(min(replication, 2))}
    wanted = [
        NewTopic(config.topic(topic), partitions, replication, None, _SETTINGS[topic] | in_sync)
        for topic in topics
    ]
    for name, code, message in (await wire.admin.create_topics(wanted)).topic_errors:
        if code and code != errors.TopicAlreadyExistsError.errno:
            raise HotstoveError(
                f"Kafka did not create the topic {name}: {message} "
                "Create the topics as docs/kafka.md lists them, or change the setting it names."
            )


async def _require_kept_for_ever(wire: Wire, config: KafkaConfig) -> None:
    resources = [
        ConfigResource(ConfigResourceType.TOPIC, config.topic(topic), dict.fromkeys(_FOR_EVER))
        for topic in TOPICS
        if topic not in CACHES
    ]
    (response,) = await wire.admin.describe_configs(resources)
    for code, _, _, name, entries in response.resources:
        check(code)
        for key, value, *_ in entries:
            if value != _FOR_EVER[key]:
                raise HotstoveError(
                    f"the topic {name} has {key}={value}, so Kafka would delete history that the "
                    f"desk is rebuilt from; set {key}={_FOR_EVER[key]} on it"
                )


async def _original_count(wire: Wire, config: KafkaConfig, count_now: int) -> int:
    """Kafka does not remember a topic's first partition count, so the first to open it notes it."""
    where = TopicPartition(config.topic("progress"), 0)
    pages = await wire.fetch({where: 0}, wait_s=0, page_bytes=16 * 1024)
    for record in pages.get(where, ()):
        if record.key == _PARTITION_COUNT_KEY:
            return int(record.value)
    if not pages:
        await wire.produce(where, [(_PARTITION_COUNT_KEY, b"%d" % count_now, [])])
    return count_now
