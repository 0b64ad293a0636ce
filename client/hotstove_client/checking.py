"""A check waits long only while the server keeps saying that the advisor is thinking."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial

from .answers import Decision, Json, Undecided, Unreachable
from .connection import Connection
from .outbox import Send

EXIT_S = 1.8  # It leaves a margin to the 2 s that an exit may take in all.
_POLL_S = 0.5


def ask(
    connection: Connection,
    signal: Json,
    wait_s: float,
    timeout_s: float,
    on_thinking: Callable[[], None] = lambda: None,
) -> Decision:
    """Asks again and again under one id, which every release of the server answers alike."""
    give_up = time.monotonic() + wait_s
    while True:
        asked_at = time.monotonic()
        poll_s = max(min(_POLL_S, give_up - asked_at), 0)
        try:
            answer = connection.request("/check", signal, {"wait_s": poll_s}, timeout_s)
            return Decision.of_event(answer)
        except Undecided:
            on_thinking()
            time.sleep(max(asked_at + poll_s - time.monotonic(), 0))
            if time.monotonic() >= give_up:
                raise


def counts_on_a_holding(decision: Decision) -> bool:
    """Tells whether some of an order passed the limits only because it closes a position."""
    return "flip" in decision.codes or any(gate["gate"] == "exit" for gate in decision.gates)


class Exit:
    """Asks on a thread of its own, so that no lock, disk or socket can hold the caller."""

    def __init__(self, connection: Connection, flush: Callable[[Send], None]) -> None:
        self._connection = connection
        self._flush = flush
        self._timeout_s = min(connection.timeout_s, EXIT_S)
        self._deadline = time.monotonic() + EXIT_S

    def ask(self, signal: Json, wait_s: float) -> Decision:
        answer: Future[Decision] = Future()
        work = partial(self._answer, answer, signal, wait_s)
        threading.Thread(target=work, name="hotstove-exit", daemon=True).start()
        while not answer.done():
            wait([answer], self._left_s())
        return answer.result()

    def _answer(self, answer: Future[Decision], signal: Json, wait_s: float) -> None:
        try:
            self._flush(self._send)
            self._left_s()  # Once the exit has gone, its signal would only mislead.
            answer.set_result(ask(self._connection, signal, wait_s, self._timeout_s, self._extend))
        except BaseException as error:
            answer.set_exception(error)

    def _send(self, facts: list[Json]) -> Json:
        timeout_s = min(self._left_s(), self._timeout_s)
        receipt: Json = self._connection.request(
            "/facts", facts, None, timeout_s, waits_its_turn=False
        )
        return receipt

    def _extend(self) -> None:
        self._left_s()
        self._deadline = time.monotonic() + EXIT_S

    def _left_s(self) -> float:
        if (left_s := self._deadline - time.monotonic()) <= 0:
            raise Unreachable(f"hotstove at {self._connection.url} gave no answer in {EXIT_S} s")
        return left_s
