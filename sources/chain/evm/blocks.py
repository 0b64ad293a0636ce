"""A block's receipts and balances tell what each wallet gained and lost in each transaction."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Set
from typing import Any

from ..movements import Movement, units
from . import abi, native
from .balances import amount_in, balance_call
from .launches import launched_in
from .native import Entry
from .node import Node, block_in
from .tokens import NATIVE_DECIMALS, Tokens

_GWEI = 10**9

_logger = logging.getLogger(__name__)


class BlockReader:
    """`block` is the node's reply, with whole transactions."""

    def __init__(self, block: dict[str, Any], node: Node, tokens: Tokens) -> None:
        self._block = block
        self._at = block_in(block)
        self._builder = block["miner"].lower()
        self._node = node
        self._tokens = tokens
        # Of balances over the block, by contract and wallet. None stands for the native coin.
        self._changes: dict[tuple[str | None, str], int] = {}

    async def movements(
        self, wallets: Set[str], logged: Set[str], changed: Collection[str]
    ) -> list[Movement]:
        """`logged` are transactions whose logs name a wallet. `changed` have a new balance."""
        sent = [
            tx
            for tx in self._block["transactions"]
            if tx["hash"] in logged
            or not wallets.isdisjoint((tx["from"].lower(), (tx.get("to") or "").lower()))
        ]
        entries: dict[str, list[Entry]] = {wallet: [] for wallet in changed}
        for tx in await self._node.with_receipts(sent, self._tokens.network.wrapped):
            for wallet in tx.parties() & wallets:
                entries.setdefault(wallet, []).append(Entry.of(tx, wallet, self._builder))
        withdrawn = Counter[str]()
        for withdrawal in self._block.get("withdrawals") or ():  # of staked ether
            if (wallet := withdrawal["address"].lower()) in wallets:
                withdrawn[wallet] += int(withdrawal["amount"], 16) * _GWEI
                entries.setdefault(wallet, [])
        await self._read_balances(entries)
        placed: list[tuple[int, Movement]] = []
        last = len(self._block["transactions"])
        for wallet, own in sorted(entries.items()):
            left = self._check_tokens(wallet, own)
            left[None] = await self._find_payments(wallet, own, withdrawn[wallet])
            placed += [(entry.tx.index, await self._movement_of(entry)) for entry in own]
            # What belongs to no known transaction goes by the block's hash.
            apart = await self._tokens.by_asset(left.items())
            placed.append((last, self._new(self._at.hash, wallet, apart=apart)))
        placed.sort(key=lambda each: each[0])
        return [m for _, m in placed if m.fee or m.changes or m.apart or m.created]

    async def _read_balances(self, entries: dict[str, list[Entry]]) -> None:
        held: dict[tuple[str | None, str], None] = {}
        for wallet, own in entries.items():
            # A builder's balance holds every transaction's priority fee, so it tells nothing.
            if wallet != self._builder:
                held[None, wallet] = None
            for entry in own:
                for contract in (entry.tokens.keys() - self._tokens.money.keys()) | entry.deposits:
                    held[contract, wallet] = None
        heights = (self._at.height - 1, self._at.height)
        said = await self._node.optional([balance_call(*key, h) for key in held for h in heights])
        for key, before, after in zip(held, said[::2], said[1::2], strict=True):
            if before is not None and after not in (None, "0x"):
                self._changes[key] = amount_in(after) - amount_in(before)
            elif key[0] is None and not self._node.has_lacked_state:
                self._node.has_lacked_state = True
                _logger.warning(
                    "The node of %s lacks the state of block %d, so amounts come from logs alone, "
                    "and what contracts pay in %s may be missed. An archive node has it",
                    *(self._tokens.chain, self._at.height, self._tokens.network.native),
                )

    def _check_tokens(self, wallet: str, entries: list[Entry]) -> dict[str | None, int]:
        """A token may log more than it pays, or what never happened, so its balance decides.

        Gives the changes that belong to no one transaction.
        """
        moving, left = defaultdict[str, list[Entry]](list), dict[str | None, int]()
        for entry in entries:
            for token in entry.tokens.keys() - self._tokens.money.keys():
                moving[token].append(entry)
        for token, own in moving.items():
            change = self._changes.get((token, wallet))
            if change == sum(entry.tokens[token] for entry in own):
                continue
            if change is not None and len(own) == 1:
                own[0].tokens[token] = change
                continue
            for entry in own:
                if not entry.is_own and entry.tokens[token] < 0 and not _is_pooled(entry, token):
                    entry.is_swap = False
                    if entry.gains:
                        _logger.warning(
                            "Nothing proves that %s gave token %s in transaction %s, which another "
                            "sent, so it counts as transfers",
                            *(wallet, token, entry.tx.hash),
                        )
            if change is not None:
                left[token] = change - sum(entry.tokens[token] for entry in own)
                if any(entry.is_own for entry in own):
                    _logger.warning(
                        "In block %d the balance of %s in token %s belies that token's logs; the "
                        "logs give its trades, and the difference counts as a transfer",
                        *(self._at.height, wallet, token),
                    )
        return left

    async def _find_payments(self, wallet: str, entries: list[Entry], withdrawn: int) -> int:
        """Notes the native coin that contracts moved, and gives what no transaction explains."""
        # A smart wallet pays for gas from a deposit, which is its own coin still.
        places = {None, *(contract for entry in entries for contract in entry.deposits)}
        changes = [self._changes.get((place, wallet)) for place in places]
        opaque = [entry for entry in entries if entry.is_opaque]
        known = withdrawn + sum(entry.seen - entry.fee for entry in entries)
        total = None if None in changes else sum(filter(None, changes)) - known
        is_plain = total == sum(entry.suggested for entry in opaque)
        if is_plain or not await self._trace(opaque):
            if total is None:
                native.take_suggestions(opaque, self._tokens.network.wrapped)
            else:
                native.share_out(opaque, total)
        for entry in opaque:
            if entry.doubt:
                _logger.warning(
                    "The %s that contracts moved for %s in transaction %s %s. A node with %s would "
                    "settle it",
                    *(self._tokens.network.native, wallet, entry.tx.hash, entry.doubt),
                    "that block's state" if total is None else "debug_traceTransaction",
                )
        return withdrawn + (0 if total is None else total - sum(e.unseen for e in opaque))

    async def _trace(self, entries: list[Entry]) -> bool:
        calls = [("debug_traceTransaction", [e.tx.hash, {"tracer": "callTracer"}]) for e in entries]
        traces = await self._node.optional(calls)
        # A node that ignores the tracer gives a list of opcodes instead.
        if not all(isinstance(trace, dict) and "from" in trace for trace in traces):
            return False
        for entry, trace in zip(entries, traces, strict=True):
            native.take_trace(entry, trace, self._builder)
        return True

    async def _movement_of(self, entry: Entry) -> Movement:
        amounts = [(None, entry.seen + entry.unseen), *entry.tokens.items()]
        moved = await self._tokens.by_asset(amounts)
        launched = await launched_in(entry, self._block, self._node, self._tokens)
        return self._new(
            entry.tx.hash,
            entry.wallet,
            fee=units(entry.fee, NATIVE_DECIMALS),
            created=[await self._tokens.coin(token, self._at.time) for token in launched],
            **{"changes" if entry.is_swap else "apart": moved},
        )

    def _new(self, tx: str, wallet: str, **fields: Any) -> Movement:
        tokens = self._tokens
        return Movement(tokens.chain, tokens.network.native, tx, self._at.time, wallet, **fields)


def _is_pooled(entry: Entry, token: str) -> bool:
    """Anyone can log that a wallet gave a token away. A real sale brings it to a pool."""
    pools = entry.tx.emitters_of(abi.SWAPS) - {token}
    return any(move.token == token and move.taker in pools for move in entry.tx.moves)
