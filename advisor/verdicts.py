"""The model thinks, calls tools and reads their results until it gives a verdict."""

import json
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from ..schemas.clock import now
from ..schemas.codec import encode
from ..schemas.decisions import ChunkRef, Review, Verdict
from ..schemas.errors import BadInput, Unavailable
from ..schemas.times import SECOND
from ..sinks.qdrant.brief import Brief
from .completions import Message
from .consultation import Consultation
from .endpoint import Request
from .failures import Failure
from .prompts import REPLY_SCHEMA, instructions, question
from .replies import Advice, ToolCall, read_reply
from .tools import DECLARATIONS, market_data, run_tool

# Tried in turn on each text and list of a verdict, until it fits in one fact.
_LENGTHS = (200_000, 50_000, 10_000, 2000, 400)
_SHORTEST = 50


def advise(review: Review, consultation: Consultation, read_brief: Callable[[], Brief]) -> Verdict:
    """Whatever goes wrong, there is a verdict, and it is dated at its signal."""
    deliberation = _Deliberation(review, consultation)
    try:
        deliberation.begin(read_brief)
        conclusion = deliberation.conclude().model_dump()
    except Failure as failure:
        cause = str(failure)
        conclusion = {
            "action": failure.action,
            "confidence": 0,
            "rationale": cause,
            "failure": cause,
        }
    return _recordable({**conclusion, **deliberation.trace()}, review, consultation)


def verdict_id(signal: str) -> str:
    """The signal fixes the id, so a verdict counts once however often its review is resumed."""
    return f"verdict-{blake2b(signal.encode(), digest_size=16).hexdigest()}"


class _Deliberation:
    def __init__(self, review: Review, consultation: Consultation) -> None:
        self._review = review
        self._consultation = consultation
        self._brief = Brief()
        self._prompt: str | None = None
        self._messages: list[dict[str, Any]] = []
        self._scratchpad: list[dict[str, Any]] = []
        self._tools_used: dict[str, None] = {}

    def begin(self, read_brief: Callable[[], Brief]) -> None:
        try:
            self._brief = read_brief()
        except Unavailable as error:
            raise Failure("no_knowledge", str(error)) from None
        system = instructions(self._consultation.caps)
        user = question(self._review, self._brief)
        self._prompt = f"{system}\n\n{user}"
        self._messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]

    def conclude(self) -> Advice:
        while True:  # until the consultation reaches a cap
            choice = self._consultation.ask(Request(self._messages, REPLY_SCHEMA, DECLARATIONS))
            try:
                reply = read_reply(choice)
            except Failure as failure:
                self._note(choice.message.content or choice.message.reasoning or "", "", failure)
                raise
            if reply.answer:
                self._note(reply.thought or reply.answer.rationale or "", reply.answer.action)
                return reply.answer
            thoughts = [reply.thought] + [""] * (len(reply.calls) - 1)
            observed = [self._act(*step) for step in zip(thoughts, reply.calls, strict=True)]
            self._messages += _exchange(choice.message, reply.calls, observed, len(self._messages))

    def _act(self, thought: str, call: ToolCall) -> str:
        try:
            observation = run_tool(call, self._review)
        except Failure as failure:
            self._note(thought, f"{call.name}({call.arguments or ''})", failure)
            raise
        self._tools_used[call.name] = None
        self._note(thought, call.name, observation)
        return observation

    def _note(self, thought: str, action: str, observation: object = "") -> None:
        time = self._review.time + int(self._consultation.elapsed_s * SECOND)
        step = {"thought": thought, "action": action, "observation": str(observation)}
        self._scratchpad.append({"time": time, **step})

    def trace(self) -> dict[str, Any]:
        return {
            "scratchpad": self._scratchpad,
            "prompt": self._prompt,
            "tools_used": list(self._tools_used),
            "chunks": [ChunkRef(source=c.source, key=c.key) for c, _ in self._brief.chunks],
        }


def _exchange(
    message: Message, calls: list[ToolCall], observed: list[str], number: int
) -> list[dict[str, Any]]:
    """Gives the model's request and the tools' results, in the protocol that the model used."""
    if not message.tool_calls:
        return [
            {"role": "assistant", "content": message.content},
            {"role": "user", "content": f"Result of {calls[0].name}: {observed[0]}"},
        ]
    made, results = [], []
    for index, (call, result) in enumerate(zip(message.tool_calls, observed, strict=True)):
        call_id = call.id or f"call-{number}-{index}"
        given = call.function.arguments or "{}"
        arguments = given if isinstance(given, str) else json.dumps(given)
        function = {"name": call.function.name, "arguments": arguments}
        made.append({**call.model_dump(), "id": call_id, "type": "function", "function": function})
        results.append({"role": "tool", "tool_call_id": call_id, "content": result})
    return [{"role": "assistant", "content": message.content, "tool_calls": made}, *results]


def _recordable(said: dict[str, Any], review: Review, consultation: Consultation) -> Verdict:
    """Builds the verdict without the API key, and cuts it only if the log could not take it."""
    market, redacted = market_data(review), consultation.endpoint.redacted

    def within(length: int) -> Verdict:
        return Verdict(
            **_cut(said, length, redacted),
            id=verdict_id(review.signal),
            time=review.time,
            signal=review.signal,
            model=consultation.endpoint.model,
            market_data=market,
            sentiment_score=market.get("sentiment.score"),
            steps=consultation.steps,
            tokens_in=consultation.tokens_in,
            tokens_out=consultation.tokens_out,
            cost_usd=consultation.cost_usd,
        )

    for length in _LENGTHS:
        verdict = within(length)
        with suppress(BadInput):
            encode(verdict.model_copy(update={"received": now()}))
            return verdict
    return within(_SHORTEST)


def _cut(value: Any, length: int, redacted: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        text = redacted(value)
        return text if len(text) <= length else f"{text[:length]} [cut]"
    if isinstance(value, list):
        return [_cut(item, length, redacted) for item in value[:length]]
    if isinstance(value, dict):
        return {name: _cut(item, length, redacted) for name, item in value.items()}
    return value
