"""These requests work within what a provider allows, which they learn from its refusals."""

import asyncio
from collections.abc import Sequence
from time import monotonic
from typing import Any

from ....schemas.errors import Unavailable
from ....schemas.times import SECOND
from ..interface import Block
from ..rpc import Call, Refused, Rpc
from .abi import Log
from .transactions import Transaction

Filter = dict[str, Any]  # of `eth_getLogs`, without its blocks

_WIDEST_RANGE = 10_000
_SUCCESSES_TO_WIDEN = 8
_CUT_SHORT = 1000  # Some providers cut a list of logs at a multiple of this, and do not say so.
_CERTAIN = (3, -32601)  # The contract reverted, or the node has no such method.
_SECOND_TRY_S = 0.5
_CALL_GAS = hex(1_000_000)
_IDENTITY = "0x" + "4".zfill(40)  # a precompiled contract, which every node can call


def view(contract: str, data: str, height: int | None = None) -> Call:
    """Asks a contract at a block, or now. Its gas is bounded, since anyone may have written it."""
    return "eth_call", [{"to": contract, "data": data, "gas": _CALL_GAS}, tag_of(height)]


def tag_of(height: int | None) -> str:
    return "latest" if height is None else hex(height)


def block_in(reply: dict[str, Any]) -> Block:
    return Block(int(reply["number"], 16), int(reply["timestamp"], 16) * SECOND, reply["hash"])


class Node:
    def __init__(self, rpc: Rpc) -> None:
        self.rpc = rpc
        self.has_lacked_state = False
        self._range = _WIDEST_RANGE
        self._successes = 0
        self._paused_at: float | None = None

    async def required(self, calls: Sequence[Call]) -> list[Any]:
        """A node that is behind the others of its provider answers null."""
        results = await self.rpc.batch(calls)
        for (method, params), result in zip(calls, results, strict=True):
            if result is None:
                raise Unavailable(f"the node has nothing for {method} of {params[0]}")
        return results

    async def optional(self, calls: Sequence[Call]) -> list[Any]:
        """Gives None for a call that reverts, or that needs what the node does not keep.

        No code tells those from a passing fault. So they are asked again, beside a call that only
        a fault can fail.
        """
        results = await self.rpc.attempt(calls)
        refused = (n for n, result in enumerate(results) if isinstance(result, Refused))
        if again := [n for n in refused if results[n].code not in _CERTAIN]:
            if self._paused_at is None or monotonic() - self._paused_at > 60:
                self._paused_at = monotonic()
                await asyncio.sleep(_SECOND_TRY_S)
            asked = [calls[n] for n in again]
            *answers, control = await self.rpc.attempt([*asked, view(_IDENTITY, "0x")])
            if isinstance(control, Refused):
                raise control
            for n, answer in zip(again, answers, strict=True):
                results[n] = answer
        return [None if isinstance(result, Refused) else result for result in results]

    async def blocks(self, heights: Sequence[int]) -> list[Block]:
        calls = [("eth_getBlockByNumber", [hex(height), False]) for height in heights]
        return list(map(block_in, await self.required(calls)))

    async def block(self, height: int) -> Block:
        return (await self.blocks([height]))[0]

    async def block_before(self, time: int, head: Block) -> Block:
        """Steps back from the head before it bisects, since a node may keep no old blocks."""
        low, high, step = head, head, 16
        while low.time >= time and low.height:
            low, high, step = await self.block(max(low.height - step, 0)), low, 2 * step
        while low.time < time and high.height - low.height > 1:
            middle = await self.block((low.height + high.height) // 2)
            low, high = (middle, high) if middle.time < time else (low, middle)
        return low

    async def transactions(self, hashes: Sequence[str], wrapped: str | None) -> list[Transaction]:
        sent = await self.required([("eth_getTransactionByHash", [tx]) for tx in hashes])
        return await self.with_receipts(sent, wrapped)

    async def with_receipts(
        self, sent: Sequence[dict[str, Any]], wrapped: str | None
    ) -> list[Transaction]:
        receipts = await self.required([("eth_getTransactionReceipt", [t["hash"]]) for t in sent])
        pairs = list(zip(sent, receipts, strict=True))
        if any(tx["blockHash"] != receipt["blockHash"] for tx, receipt in pairs):
            raise Unavailable("the chain changed while it was being read")
        return [Transaction.of(tx, receipt, wrapped) for tx, receipt in pairs]

    async def logs(
        self, filters: Sequence[Filter], first: int, last: int, *, backwards: bool = False
    ) -> tuple[list[Log], int]:
        """Reads from one end as many blocks as the provider allows, and gives the one it reached.

        A refusal may mean too many blocks, logs or bytes, and a narrower range mends them all.
        """
        while True:
            width = min(self._range, last - first + 1)
            low, high = (last - width + 1, last) if backwards else (first, first + width - 1)
            blocks = {"fromBlock": hex(low), "toBlock": hex(high)}
            try:
                found = await self.rpc.attempt([("eth_getLogs", [f | blocks]) for f in filters])
            except Unavailable:  # A range that is too wide may only time out.
                self._narrow(width)
                raise
            if all(isinstance(f, list) and (not f or len(f) % _CUT_SHORT) for f in found):
                logs = [log for each in found for log in each]
                break
            self._narrow(width)
            if width == 1:
                logs = [log for log in await self.logs_of_block(low) if _fits(log, filters)]
                break
        self._successes += width == self._range
        if self._successes >= _SUCCESSES_TO_WIDEN:
            self._range, self._successes = min(2 * self._range, _WIDEST_RANGE), 0
        return list(map(Log.of, logs)), low if backwards else high

    def _narrow(self, refused_width: int) -> None:
        self._range, self._successes = max(refused_width // 2, 1), 0

    async def logs_of_block(self, height: int) -> list[dict[str, Any]]:
        """Receipts are under no cap on logs or filters."""
        [receipts] = await self.rpc.attempt([("eth_getBlockReceipts", [hex(height)])])
        if not isinstance(receipts, list):
            [block] = await self.required([("eth_getBlockByNumber", [hex(height), False])])
            calls = [("eth_getTransactionReceipt", [tx]) for tx in block["transactions"]]
            receipts = await self.required(calls)
        return [log for receipt in receipts for log in receipt["logs"]]


def _fits(log: dict[str, Any], filters: Sequence[Filter]) -> bool:
    emitter, topics = log["address"].lower(), log["topics"]
    return any(
        each.get("address", emitter) == emitter
        and len(topics) >= len(each["topics"])
        and all(
            not any_of or t in any_of for t, any_of in zip(topics, each["topics"], strict=False)
        )
        for each in filters
    )
