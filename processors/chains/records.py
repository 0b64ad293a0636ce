"""These records hold what the desk knows of coins, and of each chain's reader."""

from dataclasses import dataclass, field

MAX_CHAINS = 100
MAX_COINS = 100_000
MAX_WALLETS = 100_000


@dataclass(slots=True)
class CoinRecord:
    chain: str
    ticker: str | None = None
    created: int | None = None


@dataclass(slots=True)
class ReaderRecord:
    """A chain has been read up to `read_to`. The cursors mean something only to its reader."""

    read_to: int = 0
    cursor: str | None = None
    wallets: dict[str, str] = field(default_factory=dict)  # MAX_WALLETS


@dataclass(slots=True)
class LaunchRecord:
    agent: str
    at: int
    rank: int  # how sure its source is
    punished: bool = False
