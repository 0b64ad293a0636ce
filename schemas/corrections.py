"""These events take a mistake back. The log itself is never edited."""

from typing import Annotated

from pydantic import Field

from . import limits
from .base import Derived, Fact
from .fields import Name


class Void(Fact):
    """From here on, the desk is as if the facts with these ids had never come."""

    kind = "void"

    reason: str
    ids: Annotated[list[Name], Field(max_length=limits.LISTED_IDS)] = []


class Correction(Derived):
    """The desk has been restated, and these earlier outcomes no longer stand."""

    kind = "correction"

    outcomes: list[str]
