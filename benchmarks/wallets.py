"""What following more wallets costs an EVM node, in JSON-RPC calls. The chain is simulated.

Run `make install-chain` first. A batch counts as its calls, as providers bill it. The figures
include the wallets' balances, and leave out pools' quotes, which go by the clock and not by blocks.
"""

import asyncio
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "examples/chain"))

from devnet import ETHER, Contract, Devnet, started

from hotstove.app.runtime.chain_desk import ChainDesk
from hotstove.schemas.agents import Agent
from hotstove.schemas.base import Fact
from hotstove.sources.chain.chains import open_chain
from hotstove.sources.chain.follower import Follower
from hotstove.sources.chain.rpc import Call, Rpc
from hotstove.sources.chain.survey import Purses, Survey
from hotstove.sources.feeds.settings import FeedSettings
from hotstove.streams.repository import DeskRepository
from hotstove.streams.sqlite import SqliteLog
from hotstove.streams.submit import submit

BLOCKS = 10
STRETCH = 200


class CountingRpc(Rpc):
    calls = 0

    async def attempt(self, calls: Sequence[Call]) -> list:
        self.calls += len(calls)
        return await super().attempt(calls)


async def measure(net: Devnet, coin: Contract, count: int, desks: DeskRepository) -> list[float]:
    trader, stranger, desk = net.wallet(), net.wallet(), f"desk{count}"
    wallets = [trader, *(f"0x{10**9 + number:040x}" for number in range(1, count))]
    net.finalize()
    start = net.now_s() * 10**6
    submit(
        desks, desk, [Agent(time=start, agent=f"a{n}", wallets=[w]) for n, w in enumerate(wallets)]
    )
    settings = FeedSettings(feed_evm={"local": {"depth": 0}})

    async def write(facts: Sequence[Fact]) -> None:
        if facts:
            submit(desks, desk, facts)

    async with CountingRpc(net.url, settings) as rpc:
        follower = Follower(open_chain("local", rpc, settings), ChainDesk(desks, desk), 1)
        survey = Survey(follower, Purses(), settings, [])

        async def catch_up() -> int:
            before = rpc.calls
            while not await follower.poll(write):
                pass
            await survey.poll(write)
            return rpc.calls - before

        async def per_block(buyer: str) -> float:
            calls = 0
            for _ in range(BLOCKS):
                net.buy(buyer, coin, ETHER)
                calls += await catch_up()
            return calls / BLOCKS

        figures = [await catch_up(), await per_block(stranger)]
        net.buy(trader, coin, ETHER)
        await catch_up()  # The coin and its pool are looked up once.
        figures.append(await per_block(trader))
        net.mine(STRETCH // 2)
        net.buy(trader, coin, ETHER)
        net.mine(STRETCH // 2 - 1)
        return [*figures, await catch_up()]


def main() -> None:
    with started() as net, tempfile.TemporaryDirectory() as folder:
        coin = net.coin(net.deployer, "SIM")
        net.add_v2_liquidity(net.deployer, coin, 10**6 * ETHER, 100 * ETHER)
        print(
            f"wallets | start | a stranger's block | a trade's block | {STRETCH} blocks, one trade"
        )
        with SqliteLog(Path(folder) / "log") as log:
            for count in 1, 100, 1000:
                figures = asyncio.run(measure(net, coin, count, DeskRepository(log)))
                print(" | ".join(f"{figure:g}" for figure in (count, *figures)), flush=True)


if __name__ == "__main__":
    main()
