"""These models check the parts of a chat completion that we read."""

from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field, model_validator

Tokens = Annotated[int, Field(ge=0, le=10**9), BeforeValidator(lambda count: count or 0)]

# DeepSeek, OpenRouter, Gemini and LiteLLM each want one of these back, even if it is empty.
# Nothing else is returned, since Groq refuses a field that it does not know.
_RETURNED = ("reasoning_content", "reasoning_details", "extra_content", "thinking_blocks")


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

    id: str | None = None
    function: Function


class Message(BaseModel, extra="allow"):
    content: Annotated[str | None, BeforeValidator(_joined)] = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[NativeCall] | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_refusal_of_a_part(cls, given: Any) -> Any:
        match given:
            case {"content": [{"type": "refusal", "refusal": refusal}]}:
                return {**given, "refusal": refusal}
        return given

    @property
    def thinking(self) -> str:
        return self.reasoning or self.reasoning_content or ""

    def replayed(self) -> dict[str, Any]:
        """Gives the message as a later request repeats it, less its tool calls."""
        returned = {name: value for name, value in self if name in _RETURNED and value is not None}
        return {"role": "assistant", "content": self.content, **returned}


class Choice(BaseModel):
    message: Message
    finish_reason: str | None = None
    error: Any = None


class Usage(BaseModel):
    prompt_tokens: Tokens = 0
    completion_tokens: Tokens = 0
    total_tokens: Tokens = 0
    reasoning_tokens: Tokens = Field(
        default=0,
        validation_alias=AliasChoices(
            AliasPath("completion_tokens_details", "reasoning_tokens"), "reasoning_tokens"
        ),
    )

    @property
    def written_tokens(self) -> int:
        """Reasoning is billed too. It is added unless the figures show that it is counted."""
        completion, reasoning = self.completion_tokens, self.reasoning_tokens
        may_be_counted = self.total_tokens and reasoning <= completion
        itemised = completion if may_be_counted else completion + reasoning
        return max(itemised, self.total_tokens - self.prompt_tokens)


class Completion(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None
