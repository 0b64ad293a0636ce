"""Reads what a model wrote. A reply that could mean two things is unreadable, never guessed at."""

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from ..schemas.errors import BadInput
from ..schemas.fields import Confidence
from ..schemas.jsonl import describe, parse_json
from .completions import Choice
from .failures import Failure

_THINK_OPEN = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
_THINK_CLOSE = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_CONFIDENCE = re.compile(r"(\d{1,3}(?:\.\d{1,30})?|\.\d{1,30}) ?(%?)", re.ASCII)
_ACTION = re.compile(r"\b(?:buy|sell|hold)\b")
# After the object, its line may only close a fence or a tag.
_LINE_END = re.compile(r"[ \t\r]*(?:\n|```|</\w+>|\Z)")
# What models call a tool's name and arguments: as we ask, and as they were trained to.
_TOOL_KEYS = ("tool", "name", "action")
_ARGUMENT_KEYS = ("arguments", "args", "action_input", "parameters")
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


def read_reply(choice: Choice) -> Reply:
    """Raises `Failure` unless the reply holds one answer or asks for tools."""
    native = choice.message.tool_calls or []
    if len(native) > _CALLS_PER_REPLY:
        raise _unreadable(f"it calls more than {_CALLS_PER_REPLY} tools at once")
    if native:
        calls = [ToolCall(call.function.name, call.function.arguments) for call in native]
        return Reply(_joined(*_split_thinking(choice)), None, calls)
    thought, said = read_object(choice)
    if call := _written_call(said):
        return Reply(thought, None, [call])
    answer = _answer(said)
    afterword = (choice.message.content or "").rpartition("}")[2]
    if set(_ACTION.findall(afterword.lower())) - {answer.action}:
        raise _unreadable("the words after its answer name another action")
    return Reply(thought, answer, [])


def _written_call(said: dict[str, Any]) -> ToolCall | None:
    for key in _TOOL_KEYS:
        name = said.get(key)
        if name and (key == "tool" or str(name).startswith("get_")):
            return ToolCall(str(name), next((said[k] for k in _ARGUMENT_KEYS if k in said), None))
    return None


def read_object(choice: Choice) -> tuple[str, dict[str, Any]]:
    """Gives the thinking and prose of a reply, and the one JSON object that it holds."""
    thinking, text = _split_thinking(choice)
    if text.count("```") > 2:
        raise _unreadable("it holds several code fences")
    start, end = text.find("{"), text.rfind("}") + 1
    if start < 0:
        raise _unreadable("it holds no JSON object" if text.strip() else "it is empty")
    if text.rfind("{") >= end:
        raise _unreadable("its JSON is truncated")
    try:
        said = parse_json(text[start:end])
    except BadInput as error:
        raise _unreadable(f"it is not one JSON object ({error})") from None
    if not _LINE_END.match(text, end):
        raise _unreadable("its JSON object stands inside other text")
    prose = re.sub(r"```\w*", "", text[:start] + text[end:])
    return _joined(thinking, prose, str(said.get("thought") or "")), said


def _split_thinking(choice: Choice) -> tuple[str, str]:
    if choice.finish_reason == "length":
        raise _unreadable("it was truncated at the token limit; raise HOTSTOVE_LLM_MAX_TOKENS")
    if choice.finish_reason in ("content_filter", "error"):
        raise _unreadable(f"the endpoint cut it off ({choice.finish_reason})")
    # A chat template may open the tag itself, so that only its end is in the reply.
    *thinking, text = _THINK_CLOSE.split(choice.message.content or "")
    if _THINK_OPEN.search(text):
        raise _unreadable("its think tag is never closed")
    thoughts = [_THINK_OPEN.sub("", part) for part in thinking]
    return _joined(choice.message.reasoning or "", *thoughts), text


def _answer(said: dict[str, Any]) -> Advice:
    try:
        return Advice.model_validate(said)
    except ValidationError as error:
        raise _unreadable(f"its answer has no valid {describe(error).partition(':')[0]}") from None


def _joined(*parts: str) -> str:
    return "\n".join(part.strip() for part in parts if part.strip())


def _unreadable(why: str) -> Failure:
    return Failure("unreadable_reply", why)
