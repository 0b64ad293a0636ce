"""Finds the JSON object that a reply consists of. One that the model only quotes is not its own."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..processors.core.wording import one_line
from ..schemas.errors import BadInput
from ..schemas.jsonl import parse_json
from .completions import Choice
from .failures import Failure, unreadable

Messages = Iterable[Mapping[str, Any]]

_THINK = "(?:think|thinking|thought)"
_THINK_OPEN = re.compile(rf"\s*<{_THINK}>", re.IGNORECASE)
_THINK_CLOSE = re.compile(rf"</{_THINK}>", re.IGNORECASE)
_MARKUP = re.compile(rf"<(/?{_THINK}|/?tool_call|\|\w{{1,30}}\|)>", re.IGNORECASE)
_WRAPPED = re.compile(r"```(?:json)?(.*)```|<tool_call>(.*)</tool_call>", re.DOTALL | re.IGNORECASE)
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_NO_WORD = re.compile(r"\\[nrt]|[\W_]")


def without_markup(text: str) -> str:
    """Disarms the tags in others' text. Quoted by the model, one would end its thinking."""
    return _MARKUP.sub(r"(\1)", text)


def read_object(choice: Choice, sent: Messages) -> dict[str, Any]:
    """Gives the object that is the whole of a reply after its thinking, or raises `Failure`."""
    text = split_thinking(choice)[1]
    said = whole_object(text)
    require_own(said, text, sent)
    return said


def split_thinking(choice: Choice) -> tuple[str, str]:
    """Gives the thinking of a finished reply, and the text that follows it."""
    message = choice.message
    if message.refusal:
        raise Failure("refused", f"the model declined: {one_line(message.refusal)}")
    if choice.finish_reason == "content_filter":
        raise Failure("refused", "the endpoint's content filter cut the reply off")
    if choice.finish_reason == "length":
        raise unreadable("it was truncated at the token limit; raise HOTSTOVE_LLM_MAX_TOKENS")
    if choice.finish_reason == "error" or choice.error:
        raise unreadable(f"the endpoint cut it off: {one_line(json.dumps(choice.error))}")
    text = message.content or ""
    opened, closed = _THINK_OPEN.match(text), _THINK_CLOSE.search(text)
    if opened and not closed:
        raise unreadable("its think tag is never closed")
    if closed:
        before, after = text[opened.end() if opened else 0 : closed.start()], text[closed.end() :]
        # A chat template may open the tag itself. Its end then stands at a line break.
        breaks_line = before.endswith("\n") or after.startswith(("\n", "\r"))
        if opened or (breaks_line and not message.thinking):
            return joined(message.thinking, before), after
    return message.thinking.strip(), text


def whole_object(text: str) -> dict[str, Any]:
    """Reads a text that is one object and nothing else. It may be fenced, or a list of one."""
    text = text.strip()
    if "{" not in text:
        raise unreadable(f"it holds no JSON object: {one_line(text)}" if text else "it is empty")
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[1] or wrapped[2]
    try:
        said = parse_json(text)
    except BadInput as error:
        raise unreadable(f"it is not wholly one JSON object ({error})") from None
    match said:
        case {**only} | [{**only}]:
            return {str(key): value for key, value in only.items()}
    raise unreadable("it is not wholly one JSON object")


def require_own(said: dict[str, Any], text: str, sent: Messages) -> None:
    """Refuses an object that stands in the model's data, as its `text` spells it or pair by pair.

    Only letters and digits are compared, since the data holds it escaped.
    """
    data = _letters("".join(each["content"] for each in sent if each["role"] in ("user", "tool")))
    pairs = [
        _letters(json.dumps({key: value}, ensure_ascii=False, default=str))
        for key, value in said.items()
        if value
    ]
    spelled = _letters(text[text.find("{") : text.rfind("}")])
    if pairs and (spelled in data or all(pair in data for pair in pairs)):
        raise unreadable("it only repeats an object that stood in the data")


def joined(*parts: str) -> str:
    return "\n".join(part.strip() for part in parts if part.strip())


def _letters(text: str) -> str:
    return _NO_WORD.sub("", _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)).lower()
