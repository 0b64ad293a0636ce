"""These settings say where the model is, and what it costs."""

from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, Field, SecretStr

TokenPrice = Annotated[Decimal, Field(ge=0, le=1_000_000)]  # US dollars per million


class ModelSettings(BaseModel):
    llm_url: str | None = None
    llm_model: str | None = None
    llm_key: SecretStr | None = None
    llm_input_price: TokenPrice | None = None
    llm_output_price: TokenPrice | None = None
    llm_native_tools: bool = True
    llm_max_tokens: int = Field(default=2048, ge=16, le=100_000)
