"""Asks a Solana node for what is final, in batches and page by page."""

import asyncio
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ....schemas.addresses import SOLANA, asset_of
from ....schemas.errors import BadInput, Unavailable
from ..rpc import Call, Refused, Rpc
from .instructions import TOKEN_PROGRAMS
from .transactions import Held, Transaction, transaction_of

PAGE = 1000  # the most signatures that a node lists at once
MOST_SIGNATURES = 100_000  # that are kept of one address at a time

_FIRST_PAGE = 10  # Most addresses have done nothing since the last round.
_FINAL = {"commitment": "finalized"}
_NEWEST_VERSION = 1
_LAGGING = -32016  # It has not reached `minContextSlot`.
_LAG_TRIES, _LAG_PAUSE_S = 10, 0.4


class Listed(NamedTuple):
    """Names a transaction of an address. `turn` counts that address's earlier ones in its slot."""

    second: int
    slot: int
    turn: int
    signature: str
    has_failed: bool


class Node:
    def __init__(self, rpc: Rpc) -> None:
        self._rpc = rpc
        # A provider's nodes differ in how far they are, so none may answer from before this slot.
        self._slot = 0

    async def final_second(self) -> int:
        slot = await self._rpc.call("getSlot", _FINAL)
        second = await self._second_of(slot)
        self._slot = max(self._slot, slot)
        return second

    async def _second_of(self, slot: int) -> int:
        second = await self._rpc.call("getBlockTime", slot)
        if second is None:
            raise Unavailable(f"the node has no time for slot {slot}")
        return int(second)

    async def first_second(self) -> int:
        """Gives the start of the node's history. A whole one begins before blocks had times."""
        try:
            slot = await self._rpc.call("getFirstAvailableBlock")
            return int(await self._rpc.call("getBlockTime", slot) or 0)
        except Refused:
            return 0

    def _options(self, **more: Any) -> dict[str, Any]:
        given = {name: value for name, value in more.items() if value is not None}
        return {**_FINAL, "minContextSlot": self._slot, **given}

    async def _ask(self, calls: Sequence[Call]) -> list[Any]:
        """A node that is a few slots behind is asked again, or many wallets would never be read."""
        results = await self._rpc.attempt(calls)
        for _ in range(_LAG_TRIES):
            late = [n for n, each in enumerate(results) if getattr(each, "code", None) == _LAGGING]
            if not late:
                break
            await asyncio.sleep(_LAG_PAUSE_S)
            for n, result in zip(
                late, await self._rpc.attempt([calls[n] for n in late]), strict=True
            ):
                results[n] = result
        for result in results:
            if isinstance(result, Refused):
                raise result
        return results

    async def lamports(self, wallets: Sequence[str]) -> list[int]:
        calls = [("getBalance", (wallet, self._options())) for wallet in wallets]
        return [int(reply["value"]) for reply in await self._ask(calls)]

    async def accounts(self, addresses: Sequence[str]) -> list[Any]:
        """Gives each account's data: parsed if the node can, and else in base64."""
        options = self._options(encoding="jsonParsed")
        [reply] = await self._ask([("getMultipleAccounts", (addresses, options))])
        return [account and account["data"] for account in reply["value"]]

    async def token_accounts(self, wallets: Iterable[str]) -> dict[str, Held]:
        options = self._options(encoding="jsonParsed")
        calls = [
            ("getTokenAccountsByOwner", (wallet, {"programId": program}, options))
            for wallet in wallets
            for program in TOKEN_PROGRAMS
        ]
        accounts = {}
        for reply in await self._ask(calls):
            self._slot = max(self._slot, reply["context"]["slot"])
            for each in reply["value"]:
                info = each["account"]["data"]["parsed"]["info"]
                held, asset = info["tokenAmount"], asset_of(SOLANA, info["mint"])
                accounts[each["pubkey"]] = Held(
                    info["owner"], asset, int(held["amount"]), held["decimals"]
                )
        return accounts

    async def latest(self, address: str, limit: int, before: str | None = None) -> list[Listed]:
        """Lists an address's transactions, the newest first."""
        options = self._options(limit=limit, before=before)
        [reply] = await self._ask([("getSignaturesForAddress", (address, options))])
        return await self._listed(reply)

    async def since(self, addresses: Iterable[str], second: int) -> dict[str, list[Listed]]:
        """Lists each address's oldest `MOST_SIGNATURES` after a second, the oldest first."""
        found = {address: deque[Listed](maxlen=MOST_SIGNATURES) for address in addresses}
        befores: dict[str, str | None] = dict.fromkeys(found)
        limit = _FIRST_PAGE
        while befores:
            calls = [
                ("getSignaturesForAddress", (address, self._options(limit=limit, before=before)))
                for address, before in befores.items()
            ]
            for address, reply in zip(list(befores), await self._ask(calls), strict=True):
                page = await self._listed(reply)
                found[address].extend(each for each in page if each.second > second)
                # A provider may cap its pages, so a short one is not always the last.
                if not page or page[-1].second <= second:
                    del befores[address]
                elif befores[address] == page[-1].signature:
                    raise Unavailable("the node does not page through signatures; use another")
                else:
                    befores[address] = page[-1].signature
            limit = PAGE
        return {address: _in_turn(reversed(listed)) for address, listed in found.items()}

    async def _listed(self, reply: list[dict[str, Any]]) -> list[Listed]:
        return [
            Listed(
                each["blockTime"] or await self._second_of(each["slot"]),
                *(each["slot"], 0, each["signature"], each["err"] is not None),
            )
            for each in reply
        ]

    async def transactions(self, signatures: Sequence[str]) -> list[Transaction]:
        options = {**_FINAL, "encoding": "json", "maxSupportedTransactionVersion": _NEWEST_VERSION}
        calls = [("getTransaction", (signature, options)) for signature in signatures]
        found = []
        for signature, result in zip(signatures, await self._ask(calls), strict=True):
            if result is None:
                raise Unavailable(f"the node lists transaction {signature[:90]!r}, but lacks it")
            try:
                found.append(transaction_of(result))
            except BadInput as error:
                raise Unavailable(f"transaction {signature[:90]!r}: {error}") from None
        return found


def _in_turn(listed: Iterable[Listed]) -> list[Listed]:
    turns, ordered = Counter[int](), []
    for each in listed:
        ordered.append(each._replace(turn=turns[each.slot]))
        turns[each.slot] += 1
    return ordered
