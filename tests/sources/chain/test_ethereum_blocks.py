"""Two real blocks of Ethereum are read from a scripted node, and held against their `Swap` logs.

The reader takes no amount from a `Swap` log, so those are an independent account of each trade.
The files hold no state, so the node is one that has pruned it, and all its tokens have 18 decimals
but the two whose 6 are well known.
"""

import gzip
import json
from collections import defaultdict
from decimal import Decimal

import pytest

from hotstove.schemas.amounts import EXACT
from hotstove.sources.chain.evm import node
from hotstove.sources.chain.interface import Block
from hotstove.sources.chain.movements import facts_of
from support.evm import Refusal, movements, rpc_server

V2_SWAP = "0xd78ad95fa46c994b6551d0da85fc275fe613ce37657fb8d5e3d130840159d822"
V3_SWAP = "0xc42079f94a6350d7e6235f29174924f928cc2ac818eb64fed8004e115fbcca67"
SIX_DECIMALS = {
    "0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48": "USDC",
    "0xdac17f958d2ee523a2206206994597c13d831ec7": "USDT",
}
# These contracts hold their bots' coins, so every swap of theirs is sent by somebody else.
BOTS = ("0x6b75d8", "0x1b2137", "0xa69bab")
LIMIT_ORDER = "0xaf8b49"  # Its sender fills the order of another, who is paid in unwrapped ether.
NO_FILL = {
    LIMIT_ORDER,
    "0xf9cbfb",  # bought for another wallet
    "0xec56bf",  # got two assets for one
    "0xf36972",  # With 18 decimals made up for its token, no fact could hold the price.
}


class Mainnet:
    """Answers from ethereum-etl's rows as a node would."""

    def __init__(self, folder):
        def rows(name):
            return list(map(json.loads, gzip.decompress((folder / name).read_bytes()).splitlines()))

        self.blocks = {row["number"]: row for row in rows("blocks.jsonl.gz")}
        self.txs = {row["hash"]: row for row in rows("transactions.jsonl.gz")}
        self.logs = defaultdict(list)
        for row in rows("logs.jsonl.gz"):
            self.logs[row["transaction_hash"]].append(row)
        first = self.blocks[min(self.blocks)]
        parent = {"number": first["number"] - 1, "timestamp": first["timestamp"] - 12}
        self.blocks[parent["number"]] = first | parent | {"hash": first["parent_hash"]}
        self.start = Block(parent["number"], parent["timestamp"] * 10**6, first["parent_hash"])

    def answer(self, method, params):
        if not hasattr(self, method):
            raise Refusal(-32601 if method.startswith("debug") else -32000)
        return getattr(self, method)(*params)

    def eth_chainId(self):
        return "0x1"

    def eth_call(self, call, tag):
        if tag != "latest":
            raise Refusal(-32000)
        decimals = 6 if call["to"] in SIX_DECIMALS else 18
        return f"0x{decimals:064x}" if call["data"] == "0x313ce567" else "0x"

    def eth_getBlockByNumber(self, tag, whole):
        row = self.blocks[max(self.blocks) if tag == "finalized" else int(tag, 16)]
        txs = [tx for tx in self.txs.values() if tx["block_number"] == row["number"]]
        return {
            "number": hex(row["number"]),
            "hash": row["hash"],
            "timestamp": hex(row["timestamp"]),
            "miner": row["miner"],
            "transactions": [self._sent(tx) if whole else tx["hash"] for tx in txs],
        }

    def _sent(self, tx):
        ends = {"from": tx["from_address"], "to": tx["to_address"], "value": hex(tx["value"])}
        return {"hash": tx["hash"], "blockHash": tx["block_hash"], "input": tx["input"], **ends}

    def _place(self, row):
        return {
            "blockHash": row["block_hash"],
            "blockNumber": hex(row["block_number"]),
            "transactionIndex": hex(row["transaction_index"]),
        }

    def _log(self, row):
        said = {field: row[field] for field in ("address", "topics", "data")}
        return {"transactionHash": row["transaction_hash"], **said, **self._place(row)}

    def eth_getTransactionReceipt(self, hash):
        tx = self.txs[hash]
        return self._place(tx) | {
            "status": hex(tx["receipt_status"]),
            "gasUsed": hex(tx["receipt_gas_used"]),
            "effectiveGasPrice": hex(tx["receipt_effective_gas_price"]),
            "contractAddress": tx["receipt_contract_address"],
            "logs": list(map(self._log, self.logs[hash])),
        }

    def eth_getLogs(self, asked):
        first, last = int(asked["fromBlock"], 16), int(asked["toBlock"], 16)
        wanted = [(n, set(topics)) for n, topics in enumerate(asked["topics"]) if topics]
        return [
            self._log(row)
            for rows in self.logs.values()
            for row in rows
            if first <= row["block_number"] <= last
            and all(topics.intersection(row["topics"][n : n + 1]) for n, topics in wanted)
        ]

    def maker(self):
        [logs] = (logs for hash, logs in self.logs.items() if hash.startswith(LIMIT_ORDER))
        return "0x" + logs[0]["topics"][1][-40:]

    def swaps_of(self, hash):
        """Gives what each pool took and paid, as its own `Swap` log has it."""
        for row in self.logs[hash]:
            if row["topics"][:1] in ([V2_SWAP], [V3_SWAP]):
                data = bytes.fromhex(row["data"][2:])
                a, b, c, d = (
                    int.from_bytes(data[n : n + 32], signed=True) for n in (0, 32, 64, 96)
                )
                yield (a + b, c + d) if row["topics"][0] == V2_SWAP else (max(a, b), -min(a, b))


@pytest.fixture(scope="module")
def mainnet(shared_data):
    return Mainnet(shared_data / "chain/ethereum")


@pytest.fixture(scope="module")
def read(mainnet):
    """Follows every sender of the two blocks, the bots' contracts and the order's maker."""
    wallets = {tx["from_address"] for tx in mainnet.txs.values()}
    wallets |= {
        to for tx in mainnet.txs.values() if (to := tx["to_address"] or "").startswith(BOTS)
    }
    wallets.add(mainnet.maker())
    with pytest.MonkeyPatch.context() as patch, rpc_server(mainnet.answer) as server:
        patch.setattr(node, "_SECOND_TRY_S", 0)
        return {(m.tx, m.wallet): m for m in movements(server.url, wallets, mainnet.start)}


def least_units(asset, amount):
    return int(amount.copy_abs().scaleb(6 if asset in SIX_DECIMALS.values() else 18, EXACT))


def test_the_fills_agree_with_the_pools_own_logs(mainnet, read):
    swaps = {tx: found for tx in mainnet.txs if (found := list(mainnet.swaps_of(tx)))}
    assert sum(map(len, swaps.values())) == 79
    exact, taxed, no_fill = [], [], set()
    for hash, pools in swaps.items():
        tx = mainnet.txs[hash]
        wallet = tx["to_address" if tx["to_address"].startswith(BOTS) else "from_address"]
        movement = read[hash, wallet]
        fills = [fact for fact in facts_of([movement], {wallet: "ann"}) if fact.kind == "fill"]
        if not fills:
            no_fill.add(hash[:8])
            continue
        [fill] = fills
        base, quote = fill.symbol.split("/")
        assert fill.quantity == movement.changes[base].copy_abs()
        assert abs(fill.price - abs(movement.changes[quote]) / fill.quantity) <= Decimal("1e-18")
        gave, got = (quote, base) if fill.side == "buy" else (base, quote)
        # A bot's transaction carries a few wei to its contract, as a message.
        message = {"ETH": Decimal(tx["value"]).scaleb(-18)} if wallet == tx["to_address"] else {}
        gave, got = (
            least_units(asset, EXACT.subtract(movement.changes[asset], message.get(asset, 0)))
            for asset in (gave, got)
        )
        # A route's last pool pays the trader. An earlier swap may be a token selling its tax.
        assert gave in [taken for taken, _ in pools], hash
        paid = pools[-1][1]
        if got == paid:
            exact.append(hash)
        else:
            # The token took a fee on the way, and every such fee is a whole percentage.
            assert any(abs(paid * (100 - pct) // 100 - got) <= 2 for pct in range(1, 11)), hash
            taxed.append(hash)
    assert (len(exact), len(taxed)) == (57, 7)
    assert no_fill == NO_FILL


def test_an_order_that_another_filled_is_its_makers_sale(mainnet, read):
    [sale] = (m for (_, wallet), m in read.items() if wallet == mainnet.maker())
    [(taken, paid)] = mainnet.swaps_of(sale.tx)
    fill = facts_of([sale], {sale.wallet: "ann"})[-1]
    assert (fill.side, least_units("", fill.quantity), fill.fee) == ("sell", taken, 0)
    assert 0.8 * paid < least_units("ETH", sale.changes["ETH"]) < paid  # The filler keeps the rest.


def test_every_sender_pays_its_gas_and_a_failed_one_nothing_else(mainnet, read):
    failed = 0
    for hash, tx in mainnet.txs.items():
        movement = read[hash, tx["from_address"]]
        tip = tx["value"] * (tx["to_address"] == mainnet.blocks[tx["block_number"]]["miner"])
        gas = tx["receipt_gas_used"] * tx["receipt_effective_gas_price"]
        assert least_units("ETH", movement.fee) == gas + tip
        if not tx["receipt_status"]:
            failed += 1
            assert not movement.changes
    assert failed
    launched = [(m.tx, coin.address) for m in read.values() for coin in m.created]
    assert launched == [
        (h, to) for h, tx in mainnet.txs.items() if (to := tx["receipt_contract_address"])
    ]
