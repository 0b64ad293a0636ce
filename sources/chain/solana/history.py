"""Gathers the transactions of some wallets in their order, a page at a time."""

from collections.abc import AsyncIterator, Collection, Iterable
from heapq import heappop, heappush

from .node import MOST_SIGNATURES, Listed, Node
from .transactions import Transaction
from .wallets import new_mints

_PAGE_TRANSACTIONS = 100


class History:
    """A transfer to a token account need not list its wallet, so those accounts are read too."""

    def __init__(self, node: Node, wallets: Collection[str], after: int, through: int) -> None:
        self._node = node
        self._wallets = set(wallets)
        self._after = after
        self._through = through
        self._waiting: list[Listed] = []  # a heap
        self._turns: dict[str, int] = {}  # of every signature that was listed
        self.newest: dict[str, int] = {}  # each listed address's latest second, or else `after`

    async def add(self, addresses: Iterable[str]) -> None:
        new = [address for address in dict.fromkeys(addresses) if address not in self.newest]
        for address, listed in (await self._node.since(new, self._after)).items():
            self.newest[address] = listed[-1].second if listed else self._after
            if len(listed) == MOST_SIGNATURES:
                self._through = min(self._through, listed[-1].second - 1)
            for each in listed:
                if each.has_failed and address not in self._wallets:
                    continue
                if each.signature not in self._turns:
                    heappush(self._waiting, each)
                self._turns[each.signature] = max(each.turn, self._turns.get(each.signature, 0))

    async def pages(self) -> AsyncIterator[tuple[list[Transaction], int]]:
        """Gives each page with the second through which all is read."""
        while True:
            page: list[Transaction] = []
            # What is final of the next second is read now, and once more when that is whole.
            batch = self._take(self._through + 1, _PAGE_TRANSACTIONS)
            is_last = not self._waiting or self._waiting[0].second > self._through
            last = self._through + 1 if is_last else batch[-1].second
            while batch := batch + self._take(last):
                fetched = await self._node.transactions([each.signature for each in batch])
                # An account that has been closed since is known only from its transactions.
                await self.add(
                    account
                    for tx in fetched
                    for account, change in tx.token_changes()
                    if change.owner in self._wallets
                )
                page, batch = page + fetched, []
            yield sorted(page, key=self._place), min(last, self._through)
            if last >= self._through:
                return

    def _take(self, through: int, most: int | None = None) -> list[Listed]:
        taken: list[Listed] = []
        while self._waiting and self._waiting[0].second <= through and len(taken) != most:
            taken.append(heappop(self._waiting))
        return taken

    def _place(self, tx: Transaction) -> tuple[int, ...]:
        return tx.slot, tx.index, self._turns[tx.signature], likely_turn(tx)


def likely_turn(tx: Transaction) -> int:
    """Where nothing tells the order within a slot, launches come first and sales last."""
    sells = (each.raw < 0 and each.owner in tx.signers for _, each in tx.token_changes())
    return 0 if new_mints(tx) else 1 + any(sells)
