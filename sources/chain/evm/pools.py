"""A coin's pools are found among those who lately moved it, so no list of exchanges is needed."""

from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from cachetools import LRUCache

from ....schemas.amounts import EXACT
from ....schemas.times import HOUR
from ..interface import Block, Flow, Pool
from ..movements import units
from . import abi
from .abi import Log
from .balances import amount_in, balance_call
from .node import Node, view
from .tokens import Tokens
from .transactions import transfer_in

_SEARCHES = 10  # ranges of logs, back from the head, while a coin has no known pool
_CANDIDATES = 12  # of a search, and pools of a coin
_FLOW_SEARCHES = 5
_FLOWS = 50  # the largest of a round
_KEPT = 100_000


class _Pair(NamedTuple):
    address: str
    money: str
    is_coin_first: bool


class _Quote(NamedTuple):
    """Is in least units. `depth` is as much of the coin as the pool both holds and could buy."""

    depth: Fraction
    price: Fraction
    reserve: int
    pair: _Pair


@dataclass
class _Market:
    pairs: list[_Pair] = field(default_factory=list)
    searched_to: int = -1
    flows_to: int = -1


class Pools:
    """Quotes the pools of Uniswap v2 and v3, and of their forks."""

    def __init__(self, node: Node, tokens: Tokens) -> None:
        self._node = node
        self._tokens = tokens
        self._markets = LRUCache[str, _Market](_KEPT)
        self._sides = LRUCache[str, list[str]](_KEPT)  # of any address that was asked

    async def deepest(self, token: str, head: Block) -> Pool | None:
        market = self._markets.setdefault(token, _Market())
        await self._search(token, market, head)
        quotes = [await self._quote(token, pair, None) for pair in market.pairs]
        ranked = sorted(filter(None, quotes), reverse=True)[:_CANDIDATES]
        market.pairs = [quote.pair for quote in ranked]
        if not ranked:
            return None
        now, pair = ranked[0], ranked[0].pair
        final = await self._quote(token, pair, head.height)
        decimals = await self._tokens.decimals(token)
        scale = Fraction(10) ** (decimals - await self._tokens.decimals(pair.money))
        price, final_price = (
            quote and EXACT.divide(*(quote.price * scale).as_integer_ratio())
            for quote in (now, final)
        )
        flows = await self._flows(pair, market, head, decimals)
        quote = self._tokens.asset(pair.money)
        return Pool(quote, final_price, units(now.reserve, decimals), flows, price_now=price)

    async def _search(self, token: str, market: _Market, head: Block) -> None:
        transfers, last = [{"address": token, "topics": [[abi.TRANSFER]]}], head.height
        for _ in range(_SEARCHES):
            if last <= market.searched_to:
                break
            logs, first = await self._node.logs(
                transfers, market.searched_to + 1, last, backwards=True
            )
            moves = filter(None, map(transfer_in, logs))
            busiest = Counter(party for move in moves for party in (move.giver, move.taker))
            for address, _ in busiest.most_common(_CANDIDATES):
                if (pair := await self._pair(token, address)) and pair not in market.pairs:
                    market.pairs.append(pair)
            if market.pairs:
                break
            last = first - 1
        market.searched_to = head.height

    async def _pair(self, token: str, address: str) -> _Pair | None:
        if address not in self._sides:
            said = await self._node.optional([view(address, abi.TOKEN0), view(address, abi.TOKEN1)])
            self._sides[address] = [abi.address_in(w) for r in said for w in abi.words_in(r)[:1]]
        sides = self._sides[address]
        money = [side for side in sides if side in self._tokens.money]
        return _Pair(address, money[0], sides[0] == token) if money and token in sides else None

    async def _quote(self, token: str, pair: _Pair, height: int | None) -> _Quote | None:
        """Any contract can claim a price, so the money that it really holds gives its weight."""
        calls = [
            view(pair.address, data, height) for data in (abi.SLOT0, abi.RESERVES, abi.IS_STABLE)
        ]
        calls += [balance_call(held, pair.address, height) for held in (token, pair.money)]
        *said, coins, money = await self._node.optional(calls)
        slot0, reserves, is_stable = map(abi.words_in, said)
        if slot0:
            amount0, amount1 = 2**192, slot0[0] ** 2
        elif len(reserves) >= 2 and not any(is_stable):  # A stable pair has another curve.
            amount0, amount1 = reserves[:2]
        else:
            return None
        if not (amount0 and amount1 and coins and money and (reserve := amount_in(coins))):
            return None
        price = Fraction(amount1, amount0) ** (1 if pair.is_coin_first else -1)
        return _Quote(min(Fraction(reserve), amount_in(money) / price), price, reserve, pair)

    async def _flows(self, pair: _Pair, market: _Market, head: Block, decimals: int) -> list[Flow]:
        """Only swaps count, since liquidity that is added is no selling."""
        swaps, last = [{"address": pair.address, "topics": [list(abi.SWAPS)]}], head.height
        found: list[Log] = []
        if market.flows_to < 0:
            market.flows_to = (await self._node.block_before(head.time - HOUR, head)).height
        for _ in range(_FLOW_SEARCHES):
            if last <= market.flows_to:
                break
            logs, first = await self._node.logs(swaps, market.flows_to + 1, last, backwards=True)
            found += logs
            last = first - 1
        paid_out = Counter[tuple[int, str]]()
        for log in found:
            paid_out[log.height, log.tx] += _paid_out(log, 0 if pair.is_coin_first else 1)
        largest = sorted(paid_out, key=lambda swap: -abs(paid_out[swap]))[:_FLOWS]
        blocks = await self._node.blocks(sorted({height for height, _ in largest}))
        times = {block.height: block.time for block in blocks}
        market.flows_to = head.height
        return [Flow(times[h], tx, units(paid_out[h, tx], decimals)) for h, tx in largest]


def _paid_out(swap: Log, side: int) -> int:
    words = [*abi.words_in(swap.data), 0, 0, 0, 0]
    return words[2 + side] - words[side] if swap.topic in abi.V2_SWAPS else -abi.signed(words[side])
