"""A transaction and its receipt show the tokens that moved, and part of the native coin."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from . import abi
from .abi import NOBODY, Log

# These log the native coin's moves as if it were a token: EIP-7708's address, and zkSync's.
_NATIVE_LOGGERS = ("0x" + "f" * 39 + "e", "0x" + "800a".zfill(40))
# ERC-4337's contracts, versions 0.6 to 0.8, which have one address on every chain.
ENTRY_POINTS = (
    "0x5ff137d4b0fdcd49dca30c7cf57e578a026d2789",
    "0x0000000071727de22e5e9d8baf0edac6f37da032",
    "0x4337084d9e255ff0702461cf8895ce9e3b5ff108",
)


class Operation(NamedTuple):
    """A smart wallet acted through an entry point, and paid `cost` unless a sponsor did."""

    entry_point: str
    cost: int
    logs: list[Log]


class Move(NamedTuple):
    token: str
    giver: str
    taker: str
    amount: int


def _number(reply: dict[str, Any], field: str) -> int:
    return int(reply.get(field) or "0x0", 16)


def transfer_in(log: Log) -> Move | None:
    """An NFT's event has the same topic, with its id indexed in place of an amount."""
    if log.topic != abi.TRANSFER or len(log.indexed) != 2 or log.emitter in _NATIVE_LOGGERS:
        return None
    amounts = abi.words_in(log.data)
    return Move(log.emitter, log.indexed[0], log.indexed[1], amounts[0]) if amounts else None


def _moves(logs: list[Log], wrapped: str | None) -> list[Move]:
    """Wrapping counts as a mint. WETH9 logs no transfer for it, but Arbitrum's WETH does."""
    transfers = [transfer_in(log) for log in logs]
    if any(t and t.token == wrapped and NOBODY in (t.giver, t.taker) for t in transfers):
        return list(filter(None, transfers))
    moves = []
    for log, transfer in zip(logs, transfers, strict=True):
        if transfer:
            moves.append(transfer)
        elif log.emitter == wrapped and log.topic in (abi.DEPOSIT, abi.WITHDRAWAL):
            ends = (NOBODY, log.indexed[0])
            giver, taker = ends if log.topic == abi.DEPOSIT else ends[::-1]
            moves.append(Move(log.emitter, giver, taker, abi.words_in(log.data)[0]))
    return moves


@dataclass(frozen=True)
class Transaction:
    """Amounts are in a coin's least unit. One that failed has no `value` and no logs."""

    hash: str
    height: int
    index: int
    sender: str
    to: str | None
    selector: str
    value: int
    bridged: int  # what a deposit on an OP-stack chain mints for its sender
    gas_fee: int
    succeeded: bool
    deployed: str | None
    logs: list[Log]
    moves: list[Move]
    wrapped_amount: int
    unwrapped_amount: int

    @classmethod
    def of(cls, sent: dict[str, Any], receipt: dict[str, Any], wrapped: str | None) -> Self:
        succeeded = receipt.get("status") != "0x0"
        gas_price = int(receipt.get("effectiveGasPrice") or sent["gasPrice"], 16)
        logs = [Log.of(log) for log in receipt["logs"]] if succeeded else []
        moves = _moves(logs, wrapped)
        wraps = [move for move in moves if move.token == wrapped]
        # A token that sells its own tax unwraps too, but the router pays its user last.
        unwraps = [move.amount for move in wraps if move.taker == NOBODY][-1:]
        return cls(
            hash=sent["hash"],
            height=int(receipt["blockNumber"], 16),
            index=int(receipt["transactionIndex"], 16),
            sender=sent["from"].lower(),
            to=(sent.get("to") or "").lower() or None,
            selector=sent["input"][:10],
            value=_number(sent, "value") if succeeded else 0,
            bridged=_number(sent, "mint"),
            gas_fee=int(receipt["gasUsed"], 16) * gas_price
            + _number(receipt, "blobGasUsed") * _number(receipt, "blobGasPrice")
            + _number(receipt, "l1Fee"),
            succeeded=succeeded,
            deployed=(succeeded and (receipt.get("contractAddress") or "").lower()) or None,
            logs=logs,
            moves=moves,
            wrapped_amount=sum(move.amount for move in wraps if move.giver == NOBODY),
            unwrapped_amount=sum(unwraps),
        )

    def emitters_of(self, topics: tuple[str, ...]) -> set[str]:
        return {log.emitter for log in self.logs if log.topic in topics}

    def pool_shares(self) -> set[str]:
        """Lists the v2 pools that took or returned liquidity. Each is the token of its shares."""
        pools = self.emitters_of(abi.V2_LIQUIDITY)
        ends = {end for move in self.moves if move.token not in pools for end in move[1:3]}
        return pools & ends

    def tokens_of(self, wallet: str) -> dict[str, int]:
        """Gives what the logs say that it gained and lost. A pool's shares are no coin."""
        changes, shares = Counter[str](), self.pool_shares()
        for token, giver, taker, amount in self.moves:
            changes[token] += amount * ((taker == wallet) - (giver == wallet))
        return {token: n for token, n in changes.items() if n and token not in shares}

    def operations_of(self, wallet: str) -> Iterator[Operation]:
        first = 0
        for last, log in enumerate(self.logs):
            if log.topic == abi.USER_OPERATION and log.emitter in ENTRY_POINTS:
                _, sender, paymaster = log.indexed
                if sender == wallet:
                    cost = abi.words_in(log.data)[2] if paymaster == NOBODY else 0
                    yield Operation(log.emitter, cost, self.logs[first:last])
                first = last + 1

    def parties(self) -> set[str]:
        operators = (log.indexed[1:2] for log in self.logs if log.topic == abi.USER_OPERATION)
        holders = (move[1:3] for move in self.moves)
        return {self.sender, self.to or NOBODY}.union(*operators, *holders)
