"""The log on Apache Kafka."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, TypeVar

from aiokafka import TopicPartition, errors
from aiokafka.partitioner import murmur2

from ..schemas import codec
from ..schemas.errors import HotstoveError, Unavailable
from .kafka_config import KafkaConfig
from .kafka_group import Assigned, Membership
from .kafka_topics import prepare_topics
from .kafka_wire import Wire, quieten
from .log import CACHES, STRAY_DESK, Log, Page, Partition, Record, Shard, is_desk_name

_T = TypeVar("_T")

_RETRY_PAUSE_S = 0.05
_LONGEST_WAIT_S = 1.0
_RECORDS_PER_DEADLINE = 10_000


class KafkaLog(Log):
    """Opening it creates the topics that are missing, and checks those that are there."""

    def __init__(self, config: KafkaConfig) -> None:
        self.config = config
        self._loop = asyncio.new_event_loop()
        quieten(self._loop)
        self._thread = threading.Thread(target=self._loop.run_forever, name="kafka", daemon=True)
        self._thread.start()
        self._open = True
        try:
            self._wire = self._call(self._connect())
            self._count = self._retrying(lambda: prepare_topics(self._wire, config))
        except BaseException:
            self.close()
            raise

    def partitions(self) -> Sequence[Partition]:
        return range(self._count)

    def partition_of(self, desk: str) -> Partition:
        number = desk.removeprefix(STRAY_DESK)
        if number != desk and number.isdecimal():
            return int(number) % self._count
        return _hashed(desk.encode(errors="replace"), self._count)

    def write(self, shard: Shard, messages: Sequence[tuple[str, bytes]]) -> list[int]:
        where, offsets = self._where(shard), []
        for start in range(0, len(messages), _RECORDS_PER_DEADLINE):
            framed = [
                (key.encode(), payload, [] if shard[0] in CACHES else _kind_header(payload[:5]))
                for key, payload in messages[start : start + _RECORDS_PER_DEADLINE]
            ]
            offsets += self._call(self._wire.produce(where, framed))  # the producer retries
        return offsets

    def fetch(self, offsets: Mapping[Shard, int], wait_s: float = 0) -> dict[Shard, Page]:
        shards = {self._where(shard): shard for shard in offsets}
        wanted = {where: offsets[shard] for where, shard in shards.items()}
        wait_s = min(max(wait_s, 0), _LONGEST_WAIT_S, self.config.timeout_s / 2)
        pages = {}
        for where, fetched in self._retrying(lambda: self._wire.fetch(wanted, wait_s)).items():
            records = self.records(shards[where], fetched)
            if fetched.next_fetch_offset > wanted[where]:
                pages[shards[where]] = Page(records, fetched.next_fetch_offset)
        return pages

    def records(self, shard: Shard, messages: Iterable[Any]) -> list[Record]:
        """aiokafka's messages as records. Anyone may have written them, so any key is taken."""
        topic, partition = shard
        if topic == "facts":
            count = self._count
            return [(m.offset, _desk(m.key, partition, count), m.value or b"") for m in messages]
        return [
            (m.offset, (m.key or b"").decode(errors="replace"), m.value or b"") for m in messages
        ]

    def end(self, shard: Shard) -> int:
        return self._retrying(lambda: self._wire.end(self._where(shard)))

    def workers(self) -> list[str]:
        """The client ids of the workers. One that was killed stays until its session ends."""
        return self._retrying(lambda: self._wire.members(self.config.group))

    def worker_running(self) -> bool:
        return bool(self.workers())

    def join_workers(self) -> AbstractContextManager[Assigned]:
        return Membership(self.config, self._count, self.workers)

    def close(self) -> None:
        if self._open:
            self._open = False
            asyncio.run_coroutine_threadsafe(self._disconnect(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _where(self, shard: Shard) -> TopicPartition:
        return TopicPartition(self.config.topic(shard[0]), shard[1])

    async def _connect(self) -> Wire:
        wire = Wire(self.config)
        try:
            await wire.admin.start()
        except (errors.KafkaError, ValueError, AssertionError):
            raise Unavailable(
                f"Kafka at {self.config.bootstrap} cannot be reached, or refused the login; check "
                "the address and the TLS and SASL settings, or start one with `hotstove kafka up`"
            ) from None
        return wire

    async def _disconnect(self) -> None:
        if hasattr(self, "_wire"):
            await self._wire.close()
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=1)

    def _retrying(self, request: Callable[[], Awaitable[_T]]) -> _T:
        async def attempts() -> _T:
            while True:  # until the deadline of `_call`
                try:
                    return await request()
                except errors.KafkaError as error:
                    if not error.retriable:
                        raise
                await asyncio.sleep(_RETRY_PAUSE_S)
                await self._wire.refresh()

        return self._call(attempts())

    def _call(self, request: Awaitable[_T]) -> _T:
        kafka = f"Kafka at {self.config.bootstrap}"
        try:
            if not self._open:
                raise CancelledError
            bounded = asyncio.wait_for(request, self.config.timeout_s)
            return asyncio.run_coroutine_threadsafe(bounded, self._loop).result()
        except CancelledError:
            raise Unavailable(f"the connection to {kafka} is closed") from None
        except TimeoutError:
            raise Unavailable(
                f"{kafka} did not answer within {self.config.timeout_s:g} s; check that it runs"
            ) from None
        except errors.OffsetOutOfRangeError:
            raise HotstoveError(
                f"{kafka} no longer holds records that the topics {self.config.prefix}.* once had; "
                "restore them from a backup"
            ) from None
        except errors.KafkaError as error:
            raise Unavailable(f"{kafka} refused a request: {error}") from error


@lru_cache(maxsize=4096)
def _hashed(key: bytes, partitions: int) -> int:
    """The partition that Kafka's Java client would choose."""
    return int(murmur2(key) & 0x7FFFFFFF) % partitions


@lru_cache(maxsize=4096)
def _desk(key: bytes | None, partition: Partition, partitions: int) -> str:
    desk = (key or b"").decode(errors="surrogateescape")
    if is_desk_name(desk) and _hashed(key, partitions) == partition:
        return desk
    return f"{STRAY_DESK}{partition}"


@lru_cache(maxsize=256)
def _kind_header(framing: bytes) -> list[tuple[str, bytes]]:
    try:
        return [("kind", codec.kind_of(framing).encode())]
    except codec.Undecodable:
        return []
