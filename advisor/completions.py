"""These models check the parts of a chat completion that we read. The SDK's check nothing."""

from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

Tokens = Annotated[int, Field(ge=0, le=10**9), BeforeValidator(lambda count: count or 0)]


def _joined(content: Any) -> Any:
    """Some endpoints send a list of parts, with the thinking in a part of another type."""
    if not isinstance(content, list):
        return content
    parts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
    return "".join(str(part.get("text") or "") for part in parts)


class Function(BaseModel):
    name: str
    arguments: Any = None


class NativeCall(BaseModel, extra="allow"):
    """Unknown fields are kept: some endpoints sign a call, and want the signature back."""

    id: str = ""
    function: Function


class Message(BaseModel):
    content: Annotated[str | None, BeforeValidator(_joined)] = None
    reasoning: str | None = Field(
        default=None, validation_alias=AliasChoices("reasoning", "reasoning_content")
    )
    tool_calls: list[NativeCall] | None = None


class Choice(BaseModel):
    message: Message
    finish_reason: str | None = None


class Usage(BaseModel):
    prompt_tokens: Tokens = 0
    completion_tokens: Tokens = 0
    total_tokens: Tokens = 0

    @property
    def written_tokens(self) -> int:
        """Some endpoints bill thinking, yet count it only in the total."""
        return max(self.completion_tokens, self.total_tokens - self.prompt_tokens)


class Completion(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None
