"""These records hold halts, and what limits remember."""

from dataclasses import dataclass


@dataclass(slots=True)
class HaltRecord:
    by: str
    reason: str
    since: int
