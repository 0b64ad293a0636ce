"""Single requests to Kafka, on aiokafka. Each either answers or raises a `KafkaError`.

Reads do not use aiokafka's consumer: it prefetches, so after each seek the next read would queue
behind a long poll that nobody wants any more.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.offset import OffsetRequest
from aiokafka.record.memory_records import MemoryRecords

from .kafka_config import KafkaConfig

Message = tuple[bytes, bytes, list[tuple[str, bytes]]]  # key, value, headers

_BATCH_BYTES = 256 * 1024
_FETCH_BYTES = 4 * 1024 * 1024
_SEVERAL_LEADERS_WAIT_MS = 20  # a quiet broker must not hold back a busy one's records
_RECONNECT_S = 0.2
_LATEST = -1

# We report each failure once, as an exception. Without a handler, Python would print every retry.
_library_logger = logging.getLogger("aiokafka")
_library_logger.addHandler(logging.NullHandler())


def quieten(loop: asyncio.AbstractEventLoop) -> None:
    """aiokafka abandons requests that time out, and asyncio would print each one's traceback."""
    loop.set_exception_handler(lambda _, context: _library_logger.warning("%s", context))


def check(error_code: int) -> None:
    if error_code:
        raise errors.for_code(error_code)()


class CommittedRecords(PartitionRecords):  # type: ignore[misc]
    """A fetched page, less aborted transactions, without a `ConsumerRecord` for each message."""

    def __init__(self, where: TopicPartition, offset: int, fetched: dict[str, Any]) -> None:
        aborted = fetched["aborted_transactions"] or []
        records = MemoryRecords(fetched["message_set"])
        super().__init__(where, records, aborted, offset, None, None, True, READ_COMMITTED)

    def __iter__(self) -> Iterator[Any]:
        return self._records_iterator  # type: ignore[no-any-return]

    def _consumer_record(self, _: TopicPartition, record: Any) -> Any:
        return record


class Wire:
    """Belongs to the event loop on which it is made."""

    def __init__(self, config: KafkaConfig) -> None:
        self._options = config.client_options() | {
            "client_id": "hotstove",
            "request_timeout_ms": int(config.timeout_s * 1000),
        }
        self.admin = AIOKafkaAdminClient(**self._options)
        self._client = self.admin._client
        self._producer: AIOKafkaProducer | None = None
        self._producer_lock = asyncio.Lock()
        self._new_lanes = count(2)  # aiokafka uses 0 and 1
        self._free_lanes: list[int] = []

    async def watch(self, topics: list[str]) -> None:
        await self._client.set_topics(topics)

    async def refresh(self) -> None:
        await self._client.force_metadata_update()

    def broker_count(self) -> int:
        return len(self._client.cluster.brokers())

    async def close(self) -> None:
        await self._drop_producer(self._producer)
        await self.admin.close()

    async def produce(self, where: TopicPartition, messages: Sequence[Message]) -> list[int]:
        """Batches go one at a time, so a failure leaves a prefix of the messages, in order."""
        producer = await self._started_producer()
        offsets: list[int] = []
        try:
            for batch in _batches(producer, messages):
                sent = await producer.send_batch(batch, where.topic, partition=where.partition)
                first = (await sent).offset
                offsets += range(first, first + batch.record_count())
        except BaseException:
            await self._drop_producer(producer)  # or it would go on retrying behind our back
            raise
        return offsets

    async def end(self, where: TopicPartition) -> int:
        request = OffsetRequest(-1, READ_COMMITTED, [(where.topic, [(where.partition, _LATEST)])])
        ((_, answer),) = await self._ask(self._leader(where), request)
        return int(answer["offset"])

    async def fetch(
        self, offsets: Mapping[TopicPartition, int], wait_s: float, page_bytes: int = _BATCH_BYTES
    ) -> dict[TopicPartition, CommittedRecords]:
        wanted: dict[int, dict[str, list[tuple[int, int, int]]]] = defaultdict(dict)
        for where, offset in offsets.items():
            partitions = wanted[self._leader(where)].setdefault(where.topic, [])
            partitions.append((where.partition, offset, page_bytes))
        wait_ms = int(wait_s * 1000)
        if len(wanted) > 1:
            wait_ms = min(wait_ms, _SEVERAL_LEADERS_WAIT_MS)
        requests = [
            self._ask(leader, FetchRequest(wait_ms, 1, _FETCH_BYTES, READ_COMMITTED, [*t.items()]))
            for leader, t in wanted.items()
        ]
        return {
            where: CommittedRecords(where, offsets[where], fetched)
            for answers in await asyncio.gather(*requests)
            for where, fetched in answers
            if fetched["message_set"]
        }

    async def members(self, group: str) -> list[str]:
        """The client ids in a consumer group."""
        (response,) = await self.admin.describe_consumer_groups([group])
        (described,) = response.to_object()["groups"]
        check(described["error_code"])
        return [member["client_id"] for member in described["members"]]

    async def _ask(self, node: int, request: Any) -> list[tuple[TopicPartition, dict[str, Any]]]:
        with self._lane() as lane:
            response = await self._client.send(node, request, group=lane)
        # The fields of a partition differ between versions of the protocol: go by their names.
        names = response.SCHEMA.fields[-1].array_of.fields[-1].array_of.names
        answers = []
        for topic, partitions in response.topics:
            for values in partitions:
                answer = dict(zip(names, values, strict=True))
                check(answer["error_code"])
                answers.append((TopicPartition(topic, answer["partition"]), answer))
        return answers

    @contextmanager
    def _lane(self) -> Iterator[int]:
        """A connection to oneself: a broker answers each in order, so a long poll blocks one."""
        lane = self._free_lanes.pop() if self._free_lanes else next(self._new_lanes)
        try:
            yield lane
        finally:
            self._free_lanes.append(lane)

    def _leader(self, where: TopicPartition) -> int:
        leader = self._client.cluster.leader_for_partition(where)
        if leader is None or leader < 0:
            raise errors.LeaderNotAvailableError
        return int(leader)

    async def _started_producer(self) -> AIOKafkaProducer:
        async with self._producer_lock:
            while self._producer is None:  # until the caller's deadline
                producer = AIOKafkaProducer(
                    **self._options,
                    acks="all",
                    enable_idempotence=True,
                    max_batch_size=_BATCH_BYTES,
                )
                try:
                    await producer.start()
                    self._producer = producer
                except errors.KafkaConnectionError:
                    await asyncio.sleep(_RECONNECT_S)
                finally:
                    if self._producer is None:
                        await self._drop_producer(producer)
            return self._producer

    async def _drop_producer(self, producer: AIOKafkaProducer | None) -> None:
        if producer is self._producer:
            self._producer = None
        if producer is not None and not producer._closed:
            # `stop` would flush first, which never ends while the broker is away.
            producer._closed = True
            producer._message_accumulator.fail_all(errors.ProducerClosed())
            if sending := producer._sender.sender_task:
                sending.cancel()
            await producer.client.close()


def _batches(producer: AIOKafkaProducer, messages: Sequence[Message]) -> Iterator[Any]:
    batch = producer.create_batch()
    for key, value, headers in messages:
        # An empty batch takes a message of any size.
        while batch.append(timestamp=None, key=key, value=value, headers=headers) is None:
            yield batch
            batch = producer.create_batch()
    batch.close()
    yield batch
