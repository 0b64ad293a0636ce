"""A consultation that ends without an answer raises a `Failure` with its cause."""

from typing import Literal

Cause = Literal[
    "step_cap",
    "cost_cap",
    "daily_cap",
    "timeout",
    "unreachable",
    "http_error",
    "unreadable_reply",
    "unknown_tool",
    "bad_arguments",
    "no_knowledge",
]


class Failure(Exception):
    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(f"{cause}: {detail}")
        self.cause = cause

    @property
    def action(self) -> Literal["hold", "error"]:
        """Reaching a cap on steps or money is a hold; anything else went wrong."""
        return "hold" if self.cause in ("step_cap", "cost_cap", "daily_cap") else "error"
