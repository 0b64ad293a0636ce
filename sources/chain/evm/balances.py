"""One call reads a thousand wallets' balances, on a chain that has no contract for it.

A node runs the data of an `eth_call` with no recipient as a program, and gives what that returns.
"""

from collections.abc import Sequence

from ..rpc import Call
from . import abi
from .node import Node, tag_of, view

# A program may have 49,152 bytes and return 24,576. Geth takes as many topics in a filter.
WALLETS_IN_CALL = 1000
_AMOUNT_BYTES = 16
_OUTPUT = 128  # in memory, after the question to a token and its answer


def _program(token: str | None, wallets: Sequence[str]) -> str:
    code = []
    if token:  # PUSH32 selector, PUSH1 0, MSTORE, PUSH20 token
        code.append(f"7f{abi.BALANCE_OF[2:]:0<64}600052" + f"73{token[2:]}")
    # A word's upper half lands on the place before it, so the last wallet goes first.
    for place, wallet in reversed(list(enumerate(wallets))):
        code.append(f"73{wallet[2:]}")  # PUSH20 wallet
        if token:
            code.append("600452")  # PUSH1 4, MSTORE
            code.append("602060406024600084" + "5afa")  # 32, 64, 36, 0, DUP5, GAS, STATICCALL
            code.append("60405102")  # PUSH1 64, MLOAD, MUL by the call's success
        else:
            code.append("31")  # BALANCE
        code.append(f"61{_OUTPUT + (place - 1) * _AMOUNT_BYTES:04x}52")  # PUSH2 place, MSTORE
    # A program's result may not begin with 0xEF, so a zero goes before it: MSTORE8, then RETURN.
    start, size = _OUTPUT - 1, 1 + len(wallets) * _AMOUNT_BYTES
    code.append(f"600060{start:02x}53" + f"61{size:04x}60{start:02x}f3")
    return "0x" + "".join(code)


def groups_of(wallets: Sequence[str]) -> list[Sequence[str]]:
    return [wallets[n : n + WALLETS_IN_CALL] for n in range(0, len(wallets), WALLETS_IN_CALL)]


async def read_together(
    node: Node, token: str | None, wallets: Sequence[str], height: int | None
) -> list[int] | None:
    """Reads a token or the native coin. Gives None if the node will not, or lacks the block."""
    groups, amounts, digits = groups_of(wallets), list[int](), 2 * _AMOUNT_BYTES
    calls = [("eth_call", [{"data": _program(token, each)}, tag_of(height)]) for each in groups]
    for group, result in zip(groups, await node.optional(calls), strict=True):
        packed = (result or "")[4:]
        if len(packed) != digits * len(group):
            return None
        amounts += (int(packed[n : n + digits], 16) for n in range(0, len(packed), digits))
    return amounts


def balance_call(token: str | None, wallet: str, height: int | None) -> Call:
    if token is None:
        return "eth_getBalance", [wallet, tag_of(height)]
    return view(token, abi.BALANCE_OF + abi.as_word(wallet), height)


def amount_in(result: str) -> int:
    """Before a token is created, its address answers with nothing."""
    return int(result[2:66] or "0", 16)
