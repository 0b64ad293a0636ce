"""The model thinks, calls tools and reads their results until it gives a verdict or an outlook."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from ..schemas.clock import now
from ..schemas.codec import encode
from ..schemas.decisions import ChunkRef, Opinion
from ..schemas.errors import BadInput, HotstoveError
from ..schemas.times import SECOND
from ..sinks.qdrant.brief import Brief
from . import prompts
from .completions import Message
from .consultation import Consultation
from .dialect import Request
from .failures import Failure
from .replies import Advice, ToolCall, read_reply
from .subjects import Subject
from .tools import Toolbox, market_data

Kind = TypeVar("Kind", bound=Opinion)

# Tried in turn on each text and list of an opinion, until it fits in one fact.
_LENGTHS = (200_000, 50_000, 10_000, 2000, 400)
_SHORTEST = 50


class Deliberation:
    def __init__(self, subject: Subject, consultation: Consultation, toolbox: Toolbox) -> None:
        self._subject = subject
        self._consultation = consultation
        self._toolbox = toolbox
        self._brief = Brief()
        self._prompt: str | None = None
        self._messages: list[dict[str, Any]] = []
        self._scratchpad: list[dict[str, Any]] = []
        self._tools_used: dict[str, None] = {}

    def opinion(self, read_brief: Callable[[], Brief], kind: type[Kind], **about: str) -> Kind:
        """Whatever goes wrong, there is an opinion. `about` gives its signal or its symbol."""
        try:
            self._begin(read_brief)
            conclusion = self._conclude().model_dump()
        except Failure as failure:
            cause = str(failure)
            conclusion = {
                "action": failure.action,
                "confidence": 0,
                "rationale": cause,
                "failure": cause,
            }
        return self._recordable(conclusion, kind, about)

    def _begin(self, read_brief: Callable[[], Brief]) -> None:
        try:
            self._brief = read_brief()
        except (HotstoveError, OSError) as error:
            raise Failure("no_knowledge", str(error)) from None
        self._messages = prompts.opening(
            prompts.instructions(self._subject, self._consultation.caps, self._toolbox),
            prompts.question(self._subject, self._brief),
        )
        self._prompt = "\n\n".join(message["content"] for message in self._messages)

    def _conclude(self) -> Advice:
        schema, tools = prompts.reply_schema(self._toolbox), prompts.declarations(self._toolbox)
        while True:  # until the consultation reaches a cap
            choice = self._consultation.ask(Request(self._messages, schema, tools))
            try:
                reply = read_reply(choice, self._messages, self._toolbox.about)
            except Failure as failure:
                self._note(_as_written(choice.message), "", failure)
                raise
            if reply.answer:
                self._note(reply.thought or reply.answer.rationale or "", reply.answer.action)
                return reply.answer
            thoughts = [reply.thought] + [""] * (len(reply.calls) - 1)
            observed = [self._act(*step) for step in zip(thoughts, reply.calls, strict=True)]
            self._messages += _exchange(choice.message, reply.calls, observed, len(self._messages))

    def _act(self, thought: str, call: ToolCall) -> str:
        try:
            observation = self._toolbox.run(call, self._subject, self._consultation.left_s)
        except Failure as failure:
            self._note(thought, f"{call.name}({call.arguments or ''})", failure)
            raise
        self._tools_used[call.name] = None
        self._note(thought, call.name, observation)
        return observation

    def _note(self, thought: str, action: str, observation: object = "") -> None:
        time = self._subject.time + int(self._consultation.elapsed_s * SECOND)
        step = {"thought": thought, "action": action, "observation": str(observation)}
        self._scratchpad.append({"time": time, **step})

    def _recordable(
        self, conclusion: dict[str, Any], kind: type[Kind], about: dict[str, str]
    ) -> Kind:
        """Builds the fact without the API key, and cuts it only if the log could not take it."""
        consultation, market = self._consultation, market_data(self._subject)
        said = conclusion | {
            "scratchpad": self._scratchpad,
            "prompt": self._prompt,
            "tools_used": list(self._tools_used),
            "chunks": [ChunkRef(source=c.source, key=c.key) for c, _ in self._brief.chunks],
        }

        def within(length: int) -> Kind:
            return kind(
                **_cut(said, length, consultation.endpoint.redacted) | about,
                id=consultation.answer,
                time=consultation.at,
                model=consultation.endpoint.model,
                market_data=market,
                sentiment_score=market.get("sentiment.score"),
                steps=consultation.steps,
                tokens_in=consultation.tokens_in,
                tokens_out=consultation.tokens_out,
                cost_usd=consultation.cost_usd,
            )

        for length in _LENGTHS:
            opinion = within(length)
            with suppress(BadInput):
                encode(opinion.model_copy(update={"received": now()}))
                return opinion
        return within(_SHORTEST)


def _as_written(message: Message) -> str:
    calls = (
        f"{call.function.name}({call.function.arguments})" for call in message.tool_calls or ()
    )
    return "\n".join([message.content or message.thinking, *calls]).strip()


def _exchange(
    message: Message, calls: list[ToolCall], observed: list[str], number: int
) -> list[dict[str, Any]]:
    """Gives the model's request and the tools' results, in the protocol that the model used."""
    if not message.tool_calls:
        return [
            message.replayed(),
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
    return [{**message.replayed(), "tool_calls": made}, *results]


def _cut(value: Any, length: int, redacted: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        text = redacted(value)
        return text if len(text) <= length else f"{text[:length]} [cut]"
    if isinstance(value, list):
        return [_cut(item, length, redacted) for item in value[:length]]
    if isinstance(value, dict):
        return {name: _cut(item, length, redacted) for name, item in value.items()}
    return value
