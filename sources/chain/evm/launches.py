"""A wallet launches a token by deploying it, or by calling a factory that does."""

from collections import Counter
from typing import Any

from . import abi
from .abi import NOBODY
from .native import Entry
from .node import Node
from .tokens import Tokens
from .transactions import transfer_in

_MOST_LAUNCHES = 20  # in one transaction


async def launched_in(entry: Entry, block: dict[str, Any], node: Node, tokens: Tokens) -> list[str]:
    tx, logs = entry.tx, entry.tx.logs
    if tx.sender != entry.wallet:
        logs = [log for own in tx.operations_of(entry.wallet) for log in own.logs]
    minted = Counter[str]()
    for move in filter(None, map(transfer_in, logs)):
        if move.giver == NOBODY:
            minted[move.token] += move.amount
    excluded = tx.pool_shares() | tokens.money.keys()
    launched = []
    deployed = tx.deployed if tx.sender == entry.wallet and tx.deployed not in excluded else None
    if deployed and (minted.pop(deployed, 0) or await _is_token(deployed, tokens)):
        launched.append(deployed)
    for token in [token for token in minted if token not in excluded][:_MOST_LAUNCHES]:
        was_there = await tokens.has_code(token, tx.height - 1)
        if was_there is None:  # Only its first mint can be a token's whole supply.
            was_there = await tokens.first_word(token, abi.TOTAL_SUPPLY) != minted[token]
        if not was_there and not await _is_earlier(token, entry, block, node):
            launched.append(token)
    return launched


async def _is_token(contract: str, tokens: Tokens) -> bool:
    asked = (abi.TOTAL_SUPPLY, abi.DECIMALS)
    return None not in [await tokens.first_word(contract, selector) for selector in asked]


async def _is_earlier(token: str, entry: Entry, block: dict[str, Any], node: Node) -> bool:
    """Where buying mints, a sniper mints a token that another created in the same block."""
    index = entry.tx.index
    if not index:
        return False
    deploying = [tx for tx in block["transactions"][:index] if not tx.get("to")]
    if any(tx.deployed == token for tx in await node.with_receipts(deploying, None)):
        return True
    logs = map(abi.Log.of, await node.logs_of_block(entry.tx.height))
    return any(
        token == log.emitter or token in log.indexed or token[2:] in log.data
        for log in logs
        if log.tx_index < index
    )
