"""The worker on Kafka: folds the partitions that its consumer group gives it."""

import threading
import time

from ..schemas.errors import HotstoveError, Unavailable
from .faust_app import FaustApp, Fetched
from .kafka import KafkaLog
from .log import Page, Partition, Shard
from .runner import Runner

_POLL_S = 0.05
_ROUND_S = 1.0  # between looks at the group and at quiet partitions
_SESSIONS_TO_REJOIN = 3
_ROUNDS_TO_START = 10


class KafkaWorker:
    def __init__(self, log: KafkaLog, runners: dict[Partition, Runner]) -> None:
        self._log = log
        self._runners = runners
        self._faust = FaustApp(log.config)
        # Where faust's batches do not follow on from the runner's place, we fetch for ourselves.
        self._behind: set[Partition] = set()
        self._heard_from: set[Partition] = set()
        self._rounds_outside = -_ROUNDS_TO_START

    def run(self, stop: threading.Event) -> None:
        with self._faust:
            next_round = time.monotonic() + _ROUND_S
            while not stop.is_set():
                self._follow_assignment()
                self._catch_up_a_page(self._behind)
                if fetched := self._faust.take(wait_s=0 if self._behind else _POLL_S):
                    self._fold(fetched)
                if time.monotonic() > next_round:
                    self._watch_group()
                    self._look_at_quiet_partitions()
                    next_round = time.monotonic() + _ROUND_S
            for runner in self._runners.values():
                runner.finish()

    def _follow_assignment(self) -> None:
        assigned = self._faust.assigned
        if assigned == self._runners.keys():
            return
        if not assigned.issubset(self._log.partitions()):
            raise HotstoveError(
                f"the topic {self._log.config.topic('facts')} has gained partitions; "
                "see 'Changing the partition count' in docs/kafka.md"
            )
        for partition in self._runners.keys() - assigned:
            self._runners.pop(partition).finish()
            self._behind.discard(partition)
        for partition in assigned - self._runners.keys():
            self._runners[partition] = Runner(self._log, partition)
            self._behind.add(partition)

    def _fold(self, fetched: Fetched) -> None:
        partition, messages = fetched.partition, fetched.messages
        if (runner := self._runners.get(partition)) is None:
            return  # fetched before a rebalance
        self._heard_from.add(partition)
        if messages[0].offset > runner.end:
            self._catch_up_a_page({partition})
        elif messages[-1].offset >= runner.end:
            self._behind.discard(partition)
            records = self._log.records(("facts", partition), messages)
            runner.fold(Page(records, messages[-1].offset + 1))

    def _catch_up_a_page(self, partitions: set[Partition]) -> None:
        """One page each, so that a long backlog starves no other partition and delays no stop."""
        if partitions:
            offsets: dict[Shard, int] = {("facts", p): self._runners[p].end for p in partitions}
            pages = self._log.fetch(offsets)
            for (_, partition), page in pages.items():
                self._runners[partition].fold(page)
            self._behind = self._behind - partitions | {partition for _, partition in pages}

    def _look_at_quiet_partitions(self) -> None:
        """faust drops batches in a rebalance, and no later fact may come to show the gap."""
        quiet = self._runners.keys() - self._heard_from
        self._catch_up_a_page(quiet)
        for partition in quiet:
            self._runners[partition].repair_mark()
        self._heard_from.clear()
        self._faust.positions = {int(p): runner.end for p, runner in self._runners.items()}

    def _watch_group(self) -> None:
        """After a fatal error in its coordinator, faust stays alive and idle. So ask the broker."""
        if failure := self._faust.failure:
            raise Unavailable(f"the Kafka consumer failed: {failure!r}; start the worker again")
        # Rounds are counted, not seconds: a worker that was frozen gets its time to rejoin.
        member = self._faust.client_id in self._log.workers()
        self._rounds_outside = 0 if member else self._rounds_outside + 1
        config = self._log.config
        if self._rounds_outside * _ROUND_S > _SESSIONS_TO_REJOIN * config.session_timeout_s:
            raise Unavailable(
                f"this worker is not in the consumer group {config.group} and cannot join it; "
                "check its rights on that group, and start it again"
            )
