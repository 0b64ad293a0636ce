"""A reader's position is one block for the chain, and for each wallet the span that is read."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

from ...schemas.chains import ChainCursor
from ...schemas.ids import chain_id
from ...schemas.limits import WALLET_CURSORS
from .interface import Block


def spelled(block: Block) -> str:
    return f"{block.height}@{block.time}@{block.hash}".removesuffix("@")


def block_of(text: str) -> Block:
    height, time, *hash = text.split("@")
    return Block(int(height), int(time), *hash)


class Span(NamedTuple):
    """A wallet is read from after `start` through `end`, or with none as far as its chain."""

    start: Block
    end: Block | None = None

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(*map(block_of, text.split()))

    def __str__(self) -> str:
        return " ".join(spelled(block) for block in self if block)


def cursor_facts(
    chain: str, time: int, position: Block, spans: Mapping[str, Span], salt: int
) -> Iterator[ChainCursor]:
    """A reader may come back to an earlier position, so `salt` tells such facts apart.

    The chain's position comes first. A wallet whose own span is lost with a kill is read again.
    """
    wallets = list(spans)
    for first in range(0, len(wallets) or 1, WALLET_CURSORS):
        yield ChainCursor(
            time=time,
            id=chain_id(chain, "cursor", spelled(position), f"{salt} {first}"),
            chain=chain,
            cursor=spelled(position),
            wallets={each: str(spans[each]) for each in wallets[first : first + WALLET_CURSORS]},
        )
