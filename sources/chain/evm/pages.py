"""The blocks in which any wallet did something are found without asking about each wallet.

Logs show where tokens moved. Whatever else a wallet does changes its balance, so a stretch of
blocks over which no balance changed is passed over, and any other is halved.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection

from ....schemas.errors import Unavailable
from ..interface import Block, Page, Reorged
from ..movements import Movement
from . import abi
from .balances import groups_of, read_together
from .blocks import BlockReader
from .node import Filter, Node, block_in
from .tokens import Tokens

_PAGE_BLOCKS = 100  # that are read whole

_Balances = list[int] | None


class Pager:
    def __init__(self, wallets: Collection[str], node: Node, tokens: Tokens) -> None:
        self._wallets = list(wallets)
        self._members = frozenset(wallets)
        self._node = node
        self._tokens = tokens

    async def pages(self, after: Block, through: Block) -> AsyncIterator[Page]:
        """All that is read lies on the chain of `through`, if that still stands afterwards."""
        for block in through, after:
            if await self._node.block(block.height) != block:
                raise Reorged(block)
        while self._wallets and after.height < through.height:
            logs, last = await self._node.logs(self._filters(), after.height + 1, through.height)
            logged = defaultdict[int, set[str]](set)
            for log in logs:
                logged[log.height].add(log.tx)
            movements, read = list[Movement](), 0
            opening, closing = await self._balances(after.height), await self._balances(last)
            async for height, changed in self._active(after.height, last, opening, closing, logged):
                [block] = await self._node.required([("eth_getBlockByNumber", [hex(height), True])])
                reader = BlockReader(block, self._node, self._tokens)
                movements += await reader.movements(self._members, logged[height], changed)
                read += 1
                if read % _PAGE_BLOCKS == 0 and height < last:
                    yield await self._page(movements, block_in(block), through)
                    movements = []
            after = through if last == through.height else await self._node.block(last)
            yield await self._page(movements, after, through)
        if not self._wallets:
            yield Page([], through)

    async def _page(self, movements: list[Movement], end: Block, through: Block) -> Page:
        if await self._node.block(through.height) != through:
            raise Unavailable("the chain changed while it was being read")
        return Page(movements, end)

    def _filters(self) -> list[Filter]:
        filters: list[Filter] = []
        for group in groups_of(self._wallets):
            topics = [f"0x{abi.as_word(wallet)}" for wallet in group]
            filters.append({"topics": [[abi.TRANSFER, abi.DEPOSIT, abi.WITHDRAWAL], topics]})
            filters.append({"topics": [[abi.TRANSFER, abi.USER_OPERATION], None, topics]})
        return filters

    async def _balances(self, height: int) -> _Balances:
        return await read_together(self._node, None, self._wallets, height)

    async def _active(
        self, low: int, high: int, before: _Balances, after: _Balances, logged: Collection[int]
    ) -> AsyncIterator[tuple[int, list[str]]]:
        """Gives each block after `low` that must be read, and the wallets that it changed."""
        if before is None or after is None:
            for height in range(low + 1, high + 1):
                yield height, []
        elif before == after:
            for height in sorted(height for height in logged if low < height <= high):
                yield height, []
        elif high - low == 1:
            yield high, [w for w, b, a in zip(self._wallets, before, after, strict=True) if b != a]
        else:
            middle = (low + high) // 2
            between = await self._balances(middle)
            async for found in self._active(low, middle, before, between, logged):
                yield found
            async for found in self._active(middle, high, between, after, logged):
                yield found
