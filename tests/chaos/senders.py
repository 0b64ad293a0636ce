"""Steady traffic to eight desks. Each batch is sent again until it is acknowledged."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import httpx
from chaos.stack import TOKEN

from hotstove.schemas import codec, jsonl
from hotstove.schemas.errors import Unavailable
from support.traffic import endless_facts

DESKS = [f"desk-{number}" for number in range(8)]

_BATCH_FACTS = 5
_PAUSE_S = 0.2


class Senders:
    """Half of the desks are fed through the server, and half straight into the log."""

    def __init__(self, log, port, seed):
        self.acknowledged = {desk: [] for desk in DESKS}
        self._log = log
        self._seed = seed
        self._stopping = threading.Event()
        self._threads = ThreadPoolExecutor(len(DESKS))
        self._http = httpx.Client(
            base_url=f"http://127.0.0.1:{port}/v1/desks",
            headers={"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/x-ndjson"},
            timeout=20,
            trust_env=False,
        )

    def __enter__(self):
        ways = [self._post, self._append] * (len(DESKS) // 2)
        self._results = self._threads.map(self._feed, DESKS, ways)
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._threads.shutdown()
        self._http.close()
        list(self._results)  # raises what a sender raised

    def _feed(self, desk, send):
        facts = endless_facts(f"{self._seed} {desk}")
        batch = list(islice(facts, _BATCH_FACTS))
        while not self._stopping.wait(_PAUSE_S):
            if send(desk, batch):
                self.acknowledged[desk] += batch
                batch = list(islice(facts, _BATCH_FACTS))

    def _append(self, desk, batch):
        garbage = [b"garbage"] * (len(self.acknowledged[desk]) % 200 == 0)
        try:
            self._log.append(desk, [*map(codec.encode, batch), *garbage])
        except Unavailable:
            return False
        return True

    def _post(self, desk, batch):
        try:
            reply = self._http.post(f"/{desk}/facts", content="\n".join(map(jsonl.to_line, batch)))
        except httpx.TransportError:
            return False
        assert not reply.is_client_error, f"{reply.status_code} {reply.text}"
        return reply.status_code == 200
