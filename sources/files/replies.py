"""Reads saved replies to Solana's `getTransaction`, as the chain's follower would read them."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...schemas.addresses import is_evm
from ...schemas.base import Fact
from ...schemas.errors import BadInput, Unavailable
from ..chain.movements import facts_of, outside_buy_of, swap_in
from ..chain.solana import NEEDS_EXTRA
from .figures import Facts, Stated
from .formats.inputs import Input
from .formats.text import whole_text
from .options import Options
from .summary import BadLine, FileSummary, shown

_MOST_CHARS = 256 * 1024 * 1024
_BALANCES = re.compile(r'"preBalances"\s*:')
_NO_RESULT = re.compile(r'"result"\s*:\s*null|"error"\s*:\s*\{')
_BETWEEN = re.compile(r"[\s,\ufeff]*")


def holds_replies(head: str) -> bool:
    is_empty_reply = '"jsonrpc"' in head and _NO_RESULT.search(head)
    return head.startswith(("{", "[")) and bool(_BALANCES.search(head) or is_empty_reply)


class Replies(NamedTuple):
    """Waits to be read until the other files have told whose each wallet is."""

    source: Input
    options: Options
    summary: FileSummary

    def facts(self, agents: Mapping[str, str]) -> Facts:
        try:
            from ..chain.solana.history import likely_turn
            from ..chain.solana.transactions import transaction_of
            from ..chain.solana.wallets import movement_of, outside_buys
        except ImportError:
            raise Unavailable(NEEDS_EXTRA) from None
        summary, name = self.summary, self.options.agent
        summary.kind, summary.format = "transactions", "replies to getTransaction"
        holders = {agent for wallet, agent in agents.items() if not is_evm(wallet)}
        takes_payer = name not in holders if name else not holders
        for line, result in self._results():
            try:
                tx = transaction_of(result)
            except BadInput as error:
                raise BadLine(line, error) from None
            own = {wallet: agents[wallet] for wallet in tx.parties if wallet in agents}
            if takes_payer:
                own.setdefault(tx.signers[0], name or tx.signers[0])
            movements = [movement_of(tx, wallet) for wallet in own]
            buys = [outside_buy_of(each, asset) for each, asset in outside_buys(tx, own)]
            facts: list[Fact] = [*facts_of(movements, own), *buys]
            if not own:
                summary.warn(
                    "no agent's wallet takes part; list it in `wallets`, or give --agent", line
                )
            swaps = filter(None, (swap_in(each.changes, each.native) for each in movements))
            summary.count_row(tx.time, next((swap.symbol for swap in swaps), None))
            # Several slots share a second, and the files of a folder are in no order.
            rank = (tx.slot << 22) + (tx.index << 2) + likely_turn(tx)
            yield from (Stated(line, fact, rank=rank) for fact in facts)

    def _results(self) -> Iterator[tuple[int, Any]]:
        text = whole_text(self.source, _MOST_CHARS, "it is larger than 256 MiB; split it")
        for line, reply in _documents(text):
            if not isinstance(reply, dict):
                raise BadLine(line, "this is no reply to getTransaction; keep only those")
            if error := reply.get("error"):
                cause = error.get("message") if isinstance(error, dict) else error
                self.summary.warn(f"left out: the node refused it ({shown(str(cause))})", line)
            elif (result := reply.get("result", reply)) is None:
                self.summary.warn("left out: the node did not have the transaction", line)
            else:
                yield line, result


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    """Gives each JSON value with its first line. Those of an array count one by one."""
    decoder, line, counted, at, arrays = json.JSONDecoder(), 1, 0, 0, 0
    while (gap := _BETWEEN.match(text, at)) and (at := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if text[at] == "[" or (text[at] == "]" and arrays):
            arrays, at = arrays + (1 if text[at] == "[" else -1), at + 1
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too deep or too long")
            line = getattr(error, "lineno", line)
            raise BadLine(line, f"not valid JSON ({cause}); fetch it again") from None
        yield line, value
    if arrays:
        raise BadLine(line, "its array is never closed, so it may be cut short; fetch it again")
