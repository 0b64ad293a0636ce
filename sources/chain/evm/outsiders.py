"""A sale is a dump only if somebody bought before it, so strangers' buys are looked for."""

from collections.abc import Collection

from ..movements import Movement, swap_in
from . import abi
from .native import Entry
from .node import Node
from .tokens import Tokens
from .transactions import Transaction, transfer_in

_MOST_READ = 500  # transactions
_READ_TOGETHER = 10


async def outside_buy(
    token: str, since: int, sale: str, agents: Collection[str], node: Node, tokens: Tokens
) -> Movement | None:
    """Finds the last buy before the sale. Its price is the logs' word, which is enough here."""
    (native, wrapped, _), asset = tokens.network, tokens.asset(token)
    [sold] = await node.transactions([sale], wrapped)
    start = await node.block_before(since, await node.block(sold.height))
    transfers = [{"address": token, "topics": [[abi.TRANSFER]]}]
    last, room = sold.height, _MOST_READ
    while last > start.height and room:
        logs, first = await node.logs(transfers, start.height + 1, last, backwards=True)
        candidates = {
            log.tx: None
            for log in reversed(logs)
            if (log.height, log.tx_index) < (sold.height, sold.index)
            and (move := transfer_in(log))
            and move.taker not in agents
            and move.giver not in agents
        }
        hashes = list(candidates)[:room]
        last, room = first - 1, room - len(hashes)
        for n in range(0, len(hashes), _READ_TOGETHER):
            for tx in await node.transactions(hashes[n : n + _READ_TOGETHER], wrapped):
                for wallet in sorted(_possible_buyers(tx, token).difference(agents)):
                    entry = Entry.of(tx, wallet)
                    # A smart wallet's payment is unseen, and a refund leaves a buy a buy.
                    paid = entry.seen or min(entry.suggested, 0) * entry.is_own
                    changes = await tokens.by_asset([(None, paid), *entry.tokens.items()])
                    if swap_in(changes, native) and changes.get(asset, 0) > 0:
                        time = (await node.block(tx.height)).time
                        return Movement(tokens.chain, native, tx.hash, time, wallet, changes)
    return None


def _possible_buyers(tx: Transaction, token: str) -> set[str]:
    """Whatever takes a seller's coin looks like a buyer too, so only these two kinds count."""
    pools = tx.emitters_of(abi.SWAPS)
    served = {move.taker for move in tx.moves if move.token == token and move.giver in pools}
    return {tx.sender} | (served - pools)
