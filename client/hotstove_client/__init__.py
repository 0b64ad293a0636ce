"""Ask a hotstove server before a trade, and report what happened."""

from .answers import ClientError, Decision, Receipt, Refused, SetAside, Unreachable
from .async_client import AsyncClient
from .client import Client

__all__ = [
    "AsyncClient",
    "Client",
    "ClientError",
    "Decision",
    "Receipt",
    "Refused",
    "SetAside",
    "Unreachable",
]
