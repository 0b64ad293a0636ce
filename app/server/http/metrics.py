"""Prometheus metrics. Counters start at zero with the process, as Prometheus expects."""

import collections
import time
from contextlib import suppress

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ....schemas import codec
from ....schemas.base import Fact
from ....schemas.decisions import Decision, Verdict
from ....schemas.errors import Unavailable
from ....schemas.knowledge import Observation
from ....schemas.rejections import Rejected
from ....streams.reader import Batch
from ...runtime.service import Service

_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 15, 60)


class Metrics:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._facts = self._counter("facts", "Facts that entered the log", "kind")
        self._decisions = self._counter("decisions", "Decisions", "reason")
        self._rejections = self._counter("rejections", "Facts that the fold rejected", "reason")
        self._cost = self._counter("model_cost_usd", "What model calls cost", "purpose")
        self._log_up = Gauge("hotstove_log_up", "Whether the log answers", registry=self._registry)
        self._lag = Gauge(
            "hotstove_lag_records",
            "Records that the fold or a read model has yet to take",
            ["stage"],
            registry=self._registry,
        )
        self.latency = Histogram(
            "hotstove_request_seconds",
            "Time from a request to the start of its answer",
            ["route", "status"],
            buckets=_BUCKETS_S,
            registry=self._registry,
        )

    def count(self, batch: Batch) -> None:
        """Most records are counted by their first bytes, without decoding."""
        counts = collections.Counter((desk, payload[:5]) for _, desk, payload in batch.facts)
        for (desk, head), count in counts.items():
            with suppress(codec.Undecodable):
                self._facts.labels(desk, codec.kind_of(head)).inc(count)
        wanted = batch.only(Verdict, Observation, Decision, Rejected)
        for desk, _, fact in wanted.decoded_facts():
            self._count_cost(desk, fact)
        for event in wanted.decoded_events():
            if type(event) is Decision:
                self._decisions.labels(event.desk, event.reason).inc()
            elif type(event) is Rejected:
                self._rejections.labels(event.desk, event.reason).inc()

    def text(self) -> bytes:
        try:
            lags = self._service.lag()
        except Unavailable:
            lags = {}  # The other figures matter most during an outage.
        self._log_up.set(bool(lags))
        self._lag.clear()
        for stage, lag in lags.items():
            self._lag.labels(stage).set(lag)
        return generate_latest(self._registry)

    def _count_cost(self, desk: str, fact: Fact) -> None:
        if type(fact) is Verdict:
            self._cost.labels(desk, "verdict").inc(float(fact.cost_usd))
        elif type(fact) is Observation and fact.source == "digest":
            self._cost.labels(desk, "digest").inc(max(fact.values.get("cost_usd", 0), 0))

    def _counter(self, name: str, meaning: str, label: str) -> Counter:
        return Counter(f"hotstove_{name}", meaning, ["desk", label], registry=self._registry)


class Timed:
    """Middleware that times each request under its route's name, so that labels stay few."""

    def __init__(self, app: ASGIApp, latency: Histogram) -> None:
        self._app = app
        self._latency = latency

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def timed_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", None) or "none"
                elapsed_s = time.perf_counter() - started
                self._latency.labels(route, message["status"]).observe(elapsed_s)
            await send(message)

        await self._app(scope, receive, timed_send)
