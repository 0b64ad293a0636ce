"""Knowledge events that score nothing unless a test says otherwise."""

from typing import Any

from hotstove.schemas.knowledge import Knowledge

NOW = 1_714_564_800_000_000


def chunk(key: str, text: str = "words", **fields: Any) -> Knowledge:
    plain = {
        "desk": "d",
        "action": "write",
        "source": "news",
        "category": None,
        "tags": [],
        "values": {},
        "confidence": 0,
        "pinned": False,
        "known_at": NOW,
        "expires_at": None,
    }
    return Knowledge(key=key, text=text, **{**plain, **fields})
