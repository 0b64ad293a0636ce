"""A contract's payment of the native coin leaves no log, so it is worked out.

A wallet's balances before and after a block give the sum of such payments. What each transaction
wrapped and unwrapped suggests its share, and a trace settles the rest where a node gives one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from . import abi
from .transactions import Transaction

_MOST_COMBINED = 10  # transactions, whose subsets are all tried
_PAYING_FRAMES = ("CALL", "CREATE", "CREATE2", "SELFDESTRUCT")


@dataclass
class Entry:
    """Is one wallet's part in one transaction, while it is being worked out."""

    tx: Transaction
    wallet: str
    is_own: bool  # The wallet sent it, or an operation in it.
    tokens: dict[str, int]
    seen: int  # the native coin that the transaction itself carries to the wallet
    fee: int
    deposits: set[str]  # the contracts that hold its coin for gas
    unseen: int = 0  # the native coin that contracts moved to it
    is_swap: bool = True  # False once it is known that no price can be trusted
    doubt: str | None = None

    @classmethod
    def of(cls, tx: Transaction, wallet: str, builder: str | None = None) -> "Entry":
        is_sender = tx.sender == wallet
        operations = list(tx.operations_of(wallet))
        seen = tx.value * ((tx.to == wallet) - is_sender) + tx.bridged * is_sender
        tip = tx.value if is_sender and tx.to and tx.to == builder != wallet else 0
        fee = tx.gas_fee * is_sender + sum(each.cost for each in operations) + tip
        deposits = {each.entry_point for each in operations}
        is_own = is_sender or bool(operations)
        return cls(tx, wallet, is_own, tx.tokens_of(wallet), seen + tip, fee, deposits)

    @property
    def gains(self) -> bool:
        return any(amount > 0 for amount in self.tokens.values())

    @property
    def loses(self) -> bool:
        return any(amount < 0 for amount in self.tokens.values())

    @property
    def suggested(self) -> int:
        """Gives what a router that keeps nothing would have paid out or, if negative, taken."""
        tx = self.tx
        if self.seen < 0:
            left = tx.value - tx.wrapped_amount + tx.unwrapped_amount
            return max(left, 0) if tx.wrapped_amount else 0
        if self.gains and not self.loses and (tx.sender != self.wallet or tx.to == self.wallet):
            return min(tx.unwrapped_amount - tx.wrapped_amount, 0)
        return 0 if self.gains and self.loses else tx.unwrapped_amount

    @property
    def is_opaque(self) -> bool:
        """Tells whether contracts may have moved the wallet's native coin in it."""
        tx = self.tx
        if tx.selector in (abi.APPROVE, abi.SEND) or not tx.succeeded:
            return False
        return bool(self.tokens) or (self.is_own and (tx.selector != "0x" or bool(tx.logs)))

    @property
    def may_be_paid(self) -> bool:
        """A swap of two tokens needs no payment, and neither does a buy that wrapped it all."""
        if self.seen < 0:
            return bool(self.suggested) or not self.tx.wrapped_amount
        return not (self.gains and self.loses) and (self.is_own or self.loses)


def take_trace(entry: Entry, trace: dict[str, Any], builder: str) -> None:
    """Takes the payments from a `callTracer` trace. What a router tipped is a fee, not a price."""
    frames, tipped = list(trace.get("calls") or ()), 0
    while frames:
        frame = frames.pop()
        if frame.get("error"):
            continue
        frames += frame.get("calls") or ()
        giver, taker = frame["from"].lower(), (frame.get("to") or "").lower()
        if frame["type"] in _PAYING_FRAMES and entry.deposits.isdisjoint((giver, taker)):
            value = int(frame.get("value") or "0x0", 16)
            entry.unseen += value * ((taker == entry.wallet) - (giver == entry.wallet))
            tipped += value * (taker == builder)
    if entry.tx.sender == entry.wallet and tipped <= entry.suggested - entry.unseen:
        entry.fee += tipped
        entry.seen += tipped


def take_suggestions(entries: Sequence[Entry], wrapped: str | None) -> None:
    """Without balances or traces only the logs are left, and they prove no payment."""
    for entry in entries:
        if entry.is_own or entry.loses:
            entry.unseen = entry.suggested
        if entry.unseen and entry.tx.to != wrapped:
            entry.doubt = "is taken from what its router wrapped and unwrapped, which hides any fee"
        elif not entry.unseen and entry.loses and not entry.gains and not entry.seen:
            entry.doubt = "is unknown, so what it gave counts as a transfer"
        elif not entry.unseen and entry.deposits and entry.gains and not entry.loses:
            entry.doubt = "is unknown, so what it got counts as a transfer"


def share_out(entries: Sequence[Entry], total: int) -> None:
    """Gives each transaction its share of what contracts paid a wallet in one block."""
    if exact := _only_fit([entry for entry in entries if entry.suggested], total):
        for entry in exact:
            entry.unseen = entry.suggested
        return
    able = [entry for entry in entries if total < 0 or entry.may_be_paid] if total else []
    hinted = [entry for entry in able if entry.suggested * total > 0]
    blank = [entry for entry in able if entry not in hinted]
    most = sum(entry.suggested for entry in hinted)
    # A router's fee comes off what it pays out, and on top of what it takes.
    is_plausible = total < most
    shared = total if is_plausible else most
    for entry in hinted:
        entry.unseen = shared * entry.suggested // most
        shared, most = shared - entry.unseen, most - entry.suggested
        if len(able) > 1 or not is_plausible:
            entry.doubt = "is estimated from what its router wrapped and unwrapped"
    left = total - sum(entry.unseen for entry in hinted)
    for entry in blank:
        # No refund is as large as what was sent.
        if len(blank) == 1 and not 0 < -entry.seen <= left and (left or not entry.loses):
            entry.unseen = left
        elif len(able) > 1 and entry.tokens:
            entry.is_swap = False
            entry.doubt = "cannot be told from the others', so it counts as transfers"


def _only_fit(entries: list[Entry], total: int) -> tuple[Entry, ...]:
    """Finds the one choice of transactions whose suggestions add up to the total."""
    if sum(entry.suggested for entry in entries) == total:
        return tuple(entries)
    sizes = range(1, len(entries)) if len(entries) <= _MOST_COMBINED else ()
    choices = (choice for size in sizes for choice in combinations(entries, size))
    fits = [choice for choice in choices if sum(entry.suggested for entry in choice) == total]
    return fits[0] if len(fits) == 1 else ()
