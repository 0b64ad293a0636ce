"""These events hold what agents say in public, and how it holds up."""

from typing import Literal, Self

from pydantic import model_validator

from .base import Derived, Fact
from .fields import Micros, Name, Positive, Symbol

ReputationRule = Literal[
    "call_ran", "follower_profited", "good_callout", "false_claim", "pump_and_dump", "launch_dump"
]


class Launch(Fact):
    """The agent created this coin."""

    kind = "launch"

    agent: Name
    symbol: Symbol
    self_reported: bool | None = None


class Claim(Fact):
    """A public statement. A post that claims nothing is kept as `none`."""

    kind = "claim"

    agent: Name
    claim: Literal["bought", "sold", "holds", "dumped", "call", "callout", "none"]
    symbol: Symbol | None = None
    about: Name | None = None
    quantity: Positive | None = None
    target: Name | None = None
    text: str | None = None

    @property
    def is_checked(self) -> bool:
        """Tells whether the ledger can show the claim to be true or false."""
        return self.claim in ("bought", "sold", "holds", "dumped")

    @model_validator(mode="after")
    def _has_subject(self) -> Self:
        if self.claim == "callout" and self.target is None:
            raise ValueError("a callout needs `target`: the id of the claim that it disputes")
        if self.claim not in ("callout", "none") and self.symbol is None:
            raise ValueError(f"a `{self.claim}` claim needs `symbol`")
        return self


class FactCheck(Derived):
    """A claim, held against the ledger. `claim` is its id, and `agent` its author."""

    kind = "fact_check"

    claim: str
    agent: str
    about: str
    claimed: str
    symbol: str
    claimed_at: Micros
    truthful: bool
    self_reported: bool
    evidence_for: list[str]
    evidence_against: list[str]
    fills: list[str]


class Reputation(Derived):
    """Points were given, or expired: then `points` is what the expiry changed.

    `evidence` holds the ids of the claims, launches, fills and outcomes that earned them.
    """

    kind = "reputation"

    agent: str
    rule: ReputationRule
    points: int
    expired: bool
    score: int
    label: str
    dated: Micros
    detail: str
    evidence: list[str]
