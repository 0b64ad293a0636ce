"""A token's contract tells its decimals and its ticker, and its code tells when it was created."""

import logging
from collections.abc import Iterable
from decimal import Decimal

from cachetools import LRUCache

from ....schemas.addresses import asset_of
from ....schemas.amounts import EXACT, ZERO
from ....schemas.chains import Coin
from ..movements import units
from . import abi
from .networks import Network
from .node import Node, view

NATIVE_DECIMALS = 18
_KEPT = 100_000

_logger = logging.getLogger(__name__)


class Tokens:
    def __init__(self, chain: str, network: Network, node: Node) -> None:
        self.chain = chain
        self.network = network
        self.money = dict(network.stablecoins)  # names by address
        if network.wrapped:
            self.money[network.wrapped] = network.native
        self._node = node
        self._decimals = LRUCache[str, int](_KEPT)

    def asset(self, token: str) -> str:
        return self.money.get(token) or asset_of(self.chain, token)

    async def decimals(self, token: str) -> int:
        """ERC-20 makes decimals optional. A token without them is counted in its least unit."""
        if token == self.network.wrapped:
            return NATIVE_DECIMALS
        if token not in self._decimals:
            said = await self.first_word(token, abi.DECIMALS)
            if said is None or said > 255:
                _logger.warning(
                    "Token %s gives no decimals, so its least unit counts as one", token
                )
                said = 0
            self._decimals[token] = said
        return self._decimals[token]

    async def first_word(self, contract: str, selector: str) -> int | None:
        [result] = await self._node.optional([view(contract, selector)])
        return next(iter(abi.words_in(result)), None)

    async def by_asset(self, amounts: Iterable[tuple[str | None, int]]) -> dict[str, Decimal]:
        """Sums amounts of tokens, where None is the native coin, in whole units."""
        sums: dict[str, Decimal] = {}
        for token, amount in amounts:
            if not amount:
                continue
            asset = self.asset(token) if token else self.network.native
            decimals = await self.decimals(token) if token else NATIVE_DECIMALS
            sums[asset] = EXACT.add(sums.get(asset, ZERO), units(amount, decimals))
        return {asset: amount for asset, amount in sums.items() if amount}

    async def coin(self, token: str, created: int | None) -> Coin:
        [symbol] = await self._node.optional([view(token, abi.SYMBOL)])
        ticker = abi.text_in(symbol)
        return Coin(time=0, chain=self.chain, address=token, ticker=ticker, created=created)

    async def has_code(self, address: str, height: int) -> bool | None:
        [code] = await self._node.optional([("eth_getCode", [address, hex(height)])])
        return None if code is None else code != "0x"

    async def created(self, token: str) -> int | None:
        """Bisects for its first block. That is unknown if the node's state begins after it."""
        low, high = 0, int(await self._node.rpc.call("eth_blockNumber"), 16)
        if not await self.has_code(token, high):
            return None
        was_absent = False
        while high - low > 1:
            middle = (low + high) // 2
            if there := await self.has_code(token, middle):
                high = middle
            else:
                low, was_absent = middle, there is not None
        return (await self._node.block(high)).time if was_absent else None
