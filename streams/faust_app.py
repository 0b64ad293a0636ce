"""The faust app: it holds a place in the consumer group, and hands over facts in batches.

It uses neither faust's tables nor its transactions. Tables tear across keys when a worker is
killed, and sends to an output topic bypass the transaction.
"""

import asyncio
import contextlib
import logging
import queue
import sys
import tempfile
import threading
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import KafkaError
from faust.app import base
from faust.transport.drivers import aiokafka as driver
from faust.transport.utils import DefaultSchedulingStrategy
from faust.types import TP
from mode.threads import WorkerThread

from .kafka_config import KafkaConfig
from .kafka_wire import quieten

_BATCH_RECORDS = 2000
_BATCHES_IN_QUEUE = 2
_FETCH_WAIT_MS = 100
_POLL_S = 0.05
_STOP_TIMEOUT_S = 5.0

for _library in ("faust", "mode"):  # what matters reaches the user through `FaustApp.failure`
    logging.getLogger(_library).addHandler(logging.NullHandler())


@dataclass
class Fetched:
    """Consecutive messages of one partition."""

    partition: int
    messages: list[Any]


class FaustApp:
    """Runs on threads of its own, so that a long fold never delays a rebalance."""

    def __init__(self, config: KafkaConfig) -> None:
        self.config = config
        self.client_id = f"hotstove-worker-{uuid.uuid4().hex[:12]}"
        self._inbox: queue.Queue[Fetched] = queue.Queue(_BATCHES_IN_QUEUE)
        self.assigned: frozenset[int] = frozenset()
        self.positions: Mapping[int, int] = {}  # by partition; the group's offsets follow these
        self.failure: BaseException | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="faust", daemon=True)

    def __enter__(self) -> "FaustApp":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(_STOP_TIMEOUT_S)  # leaving the group never ends while Kafka is away

    def take(self, wait_s: float) -> Fetched | None:
        try:
            return self._inbox.get(timeout=wait_s)
        except queue.Empty:
            return None

    def _run(self) -> None:
        try:
            with tempfile.TemporaryDirectory(prefix="hotstove-faust-") as unused_tables:
                asyncio.run(self._serve(unused_tables))
        except BaseException as error:
            self.failure = self.failure or error

    async def _serve(self, folder: str) -> None:
        quieten(asyncio.get_running_loop())
        app = self._build(folder)
        starting = asyncio.create_task(app.start())
        while not (self._stopping.is_set() or self.failure):
            await asyncio.sleep(_POLL_S)
            if crash := app.crash_reason or (starting.done() and starting.exception()):
                self.failure = crash
        await app.stop()

    def _build(self, folder: str) -> faust.App:
        app = _App(
            self.config.group,
            datadir=folder,
            loop=asyncio.get_running_loop(),
            ConsumerScheduler=_WholeBatches,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_buffer_maxsize=_BATCHES_IN_QUEUE,
            stream_wait_empty=False,
            web_enabled=False,
            worker_redirect_stdouts=False,
        )
        app.owner = self

        async def facts(stream: faust.StreamT[Fetched]) -> None:
            async for fetched in stream:
                try:
                    self._inbox.put_nowait(fetched)
                except queue.Full:
                    await asyncio.to_thread(self._put_when_there_is_room, fetched)

        app.agent(app.topic(self.config.topic("facts"), value_serializer="raw", acks=False))(facts)
        return app

    def _put_when_there_is_room(self, fetched: Fetched) -> None:
        while not self._stopping.is_set():
            with contextlib.suppress(queue.Full):
                return self._inbox.put(fetched, timeout=_POLL_S)
        return None


class _WholeBatches(DefaultSchedulingStrategy):
    """faust spends ten times as long on a message as it takes to decode. So a batch is one."""

    def iterate(self, records: Mapping[TP, list[Any]]) -> Iterator[tuple[TP, Any]]:
        for where, messages in records.items():
            yield where, replace(messages[-1], key=None, value=Fetched(where.partition, messages))


class _DaemonThread(WorkerThread):
    def start(self) -> None:
        self.daemon = True  # or a client that waits for an absent broker keeps the process alive
        super().start()

    def run(self) -> None:
        with contextlib.suppress(Exception, asyncio.CancelledError):  # `on_crash` has been told
            super().run()


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    Worker = _DaemonThread

    async def on_start(self) -> None:
        quieten(self.thread_loop)
        await super().on_start()

    def on_crash(self, *_: object, **__: object) -> None:
        _owner(self.app).failure = sys.exception()  # faust would print it, and then idle

    def _create_worker_consumer(self, transport: object) -> AIOKafkaConsumer:
        # faust's own waits 1.5 s in each fetch, and reads uncommitted records.
        owner = _owner(self.app)
        session_ms = int(owner.config.session_timeout_s * 1000)
        return AIOKafkaConsumer(
            **owner.config.client_options(),
            client_id=owner.client_id,
            group_id=owner.config.group,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            enable_auto_commit=False,
            auto_offset_reset="latest",  # the runner fetches whatever lies before that itself
            isolation_level="read_committed",
            max_poll_records=_BATCH_RECORDS,
            fetch_max_wait_ms=_FETCH_WAIT_MS,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(session_ms // 4, 1000),
            request_timeout_ms=session_ms + int(owner.config.timeout_s * 1000),
        )

    async def commit_positions(self) -> None:
        owner, consumer = _owner(self.app), self._ensure_consumer()
        offsets = {
            TopicPartition(where.topic, where.partition): position
            for where in consumer.assignment()
            if (position := owner.positions.get(where.partition)) is not None
        }
        if offsets:
            with contextlib.suppress(KafkaError, TimeoutError):  # they are only a hint
                await asyncio.wait_for(consumer.commit(offsets), timeout=1)


class _Consumer(driver.Consumer):
    _thread: _ConsumerThread

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def commit(self, *_: object, **__: object) -> bool:
        """faust sees one message in a batch, so its own offsets would never add up."""
        await self._thread.call_thread(self._thread.commit_positions)
        return True


class _Transport(driver.Transport):
    Consumer = _Consumer


class _App(faust.App):
    owner: FaustApp

    class BootStrategy(base.BootStrategy):
        enable_kafka_producer = False  # the runner writes, since it must await each batch

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    async def _on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.owner.assigned = frozenset(where.partition for where in assigned)
        await super()._on_partitions_assigned(assigned, generation_id)


def _owner(app: Any) -> FaustApp:
    owner: FaustApp = app.owner
    return owner
