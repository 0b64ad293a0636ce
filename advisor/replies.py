"""Reads what a model wrote. A reply that could mean two things is unreadable, never guessed at."""

import json
import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from ..schemas.fields import Confidence
from ..schemas.jsonl import describe
from .completions import Choice
from .failures import Failure, unreadable
from .objects import Messages, joined, require_own, split_thinking, whole_object

VERDICT_TOOL = "give_verdict"

_CONFIDENCE = re.compile(r"(\d{1,3}(?:\.\d{1,30})?|\.\d{1,30}) ?(%?)", re.ASCII)
# An answer may stand under one of these keys. Under any other, it may be someone else's.
_ANSWER_KEYS = ("decision", "verdict", "answer")
# What models call a tool's name and arguments: as we ask, and as they were trained to.
_TOOL_KEYS = ("tool", "name", "action")
_ARGUMENT_KEYS = ("arguments", "args", "action_input", "parameters")
_IDLE_KEYS = {"thought", "type", "id"}
_CALLS_PER_REPLY = 12


def _percent(value: Any) -> float:
    """85, "85%" and 0.85 are alike. A plain 1 is taken as the lower of its two readings."""
    found = _CONFIDENCE.fullmatch(str(value).strip())
    if found is None:
        raise ValueError("it is no number from 0 to 100")
    number = Decimal(found[1])
    return float(number * 100 if number < 1 and not found[2] else number)


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value] if value else []


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


# These only describe a decision, so a price in place of a sentence does not spoil it.
_Remark = Annotated[str, BeforeValidator(_text)]
_MaybeRemark = Annotated[str | None, BeforeValidator(lambda v: v if v is None else _text(v))]


class Advice(BaseModel):
    """Holds the model's decision."""

    action: Annotated[Literal["buy", "sell", "hold"], BeforeValidator(_word)]
    confidence: Annotated[Confidence, BeforeValidator(_percent)]
    rationale: _MaybeRemark = Field(
        default=None, validation_alias=AliasChoices("rationale", "reasoning", "reason")
    )
    bias: _MaybeRemark = None
    risk_flags: Annotated[list[_Remark], BeforeValidator(_listed)] = []
    invalidation: _MaybeRemark = None


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Any


@dataclass(frozen=True)
class Reply:
    """Holds a thought, and then either an answer or calls to tools."""

    thought: str
    answer: Advice | None
    calls: list[ToolCall]


def read_reply(choice: Choice, sent: Messages = (), tools: Container[str] = ()) -> Reply:
    """Raises `Failure` unless the reply is one answer of the model's own, or asks for tools."""
    thinking, text = split_thinking(choice)
    native = choice.message.tool_calls or []
    calls = [ToolCall(call.function.name, call.function.arguments) for call in native]
    if len(calls) > _CALLS_PER_REPLY:
        raise unreadable(f"it calls more than {_CALLS_PER_REPLY} tools at once")
    if calls:
        return _calling(joined(thinking, text), calls, sent)
    # A request for data approves nothing, so it alone may stand in prose.
    start, end = text.find("{"), text.rfind("}") + 1
    with suppress(Failure):
        asked = whole_object(text[start:end])
        if (call := _written_call(asked, tools)) and call.name != VERDICT_TOOL:
            prose = re.sub(r"```\w*|</?tool_call>", "", text[:start] + text[end:])
            return Reply(joined(thinking, prose, str(asked.get("thought") or "")), None, [call])
    said = whole_object(text)
    thought = joined(thinking, str(said.get("thought") or ""))
    if call := _written_call(said, tools):
        if call.name == VERDICT_TOOL:
            _require_only_a_call(said)
            require_own(said, text, sent)
        return _calling(thought, [call], sent)
    return Reply(thought, _answer(said, text, sent), [])


def _calling(thought: str, calls: list[ToolCall], sent: Messages) -> Reply:
    if all(call.name != VERDICT_TOOL for call in calls):
        return Reply(thought, None, calls)
    if len(calls) > 1:
        raise unreadable(f"it calls {VERDICT_TOOL} together with other calls")
    given = _text(calls[0].arguments)
    return Reply(thought, _answer(whole_object(given), given, sent), [])


def _written_call(said: dict[str, Any], tools: Container[str]) -> ToolCall | None:
    for key in _TOOL_KEYS:
        name = str(said.get(key) or "")
        is_tool = key == "tool" or name.startswith("get_") or name == VERDICT_TOOL or name in tools
        if name and is_tool:
            return ToolCall(name, next((said[k] for k in _ARGUMENT_KEYS if k in said), None))
    return None


def _require_only_a_call(said: dict[str, Any]) -> None:
    """Beside a name and its arguments, any other key may say that the call is not the model's."""
    if len(said.keys() - _IDLE_KEYS) > 2:
        raise unreadable(f"it says more than its call to {VERDICT_TOOL}")


def _answer(said: dict[str, Any], text: str, sent: Messages) -> Advice:
    match list(said.items()):
        case [(key, dict() as inner)] if key in _ANSWER_KEYS:
            said = inner
    try:
        answer = Advice.model_validate(said)
    except ValidationError as error:
        raise unreadable(f"its answer has no valid {describe(error).partition(':')[0]}") from None
    for key in _ANSWER_KEYS:
        if _word(said.get(key, answer.action)) != answer.action:
            raise unreadable(f"its `{key}` differs from its `action`")
    require_own(said, text, sent)
    return answer
