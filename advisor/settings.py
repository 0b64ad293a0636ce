"""These settings say where the model is, and what it costs."""

from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, Field, SecretStr

TokenPrice = Annotated[Decimal, Field(ge=0, le=1_000_000)]


class ModelSettings(BaseModel):
    llm_url: str | None = Field(
        default=None, description="An OpenAI-compatible endpoint, like http://localhost:11434/v1"
    )
    llm_model: str | None = Field(default=None, description="The model that the advisor asks")
    llm_key: SecretStr | None = Field(default=None, description="The endpoint's API key")
    llm_input_price: TokenPrice | None = Field(
        default=None, description="US dollars per million tokens sent to the model"
    )
    llm_output_price: TokenPrice | None = Field(
        default=None, description="US dollars per million tokens that the model writes"
    )
    llm_native_tools: bool = Field(
        default=True, description="Offer native tool calls; if off, the model asks in JSON"
    )
    llm_max_tokens: int = Field(
        default=2048, ge=16, le=100_000, description="The longest reply, thinking included"
    )
