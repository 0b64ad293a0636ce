"""A simulated chain: anvil on loopback, with Uniswap's own v2 and v3 contracts deployed.

`make install-chain` installs them. Transactions come from anvil's unlocked accounts, so no key is
ever handled.
"""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from math import isqrt
from pathlib import Path

import eth_abi
import httpx

HERE = Path(__file__).parent
ETHER = 10**18
NEVER = 2**255  # as a deadline, and as an allowance without limit
V3_FEE = 3000
_UNISWAP = HERE / "node_modules/@uniswap"
_ARTIFACTS = {
    "WETH9": "v2-periphery/build/WETH9.json",
    "DeflatingERC20": "v2-periphery/build/DeflatingERC20.json",
    "V2Factory": "v2-core/build/UniswapV2Factory.json",
    "V2Pair": "v2-core/build/UniswapV2Pair.json",
    "V2Router": "v2-periphery/build/UniswapV2Router02.json",
    "V3Factory": "v3-core/artifacts/contracts/UniswapV3Factory.sol/UniswapV3Factory.json",
    "V3Router": "v3-periphery/artifacts/contracts/SwapRouter.sol/SwapRouter.json",
    "V3Positions": "v3-periphery/artifacts/contracts/NonfungiblePositionManager.sol/"
    "NonfungiblePositionManager.json",
}


def find_anvil() -> Path | None:
    """Returns the node's own binary, since npm's launcher would leave it running when killed."""
    found = HERE.glob("node_modules/@foundry-rs/anvil-*/bin/anvil*")
    return next(found, None) if (HERE / "build").is_dir() else None


@contextmanager
def started() -> Iterator["Devnet"]:
    """Runs anvil, on which a block is final once two more follow it.

    Its clock begins a day ago, so that `wait` can pass hours without reaching the future.
    """
    anvil = find_anvil()
    if anvil is None:
        raise SystemExit("anvil is missing: install Node.js, then run `make install-chain`")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [anvil, "--quiet", "--host=127.0.0.1", f"--port={port}", "--slots-in-an-epoch=1"]
    command += ["--auto-impersonate", "--order=fifo", f"--timestamp={int(time.time()) - 86_400}"]
    with (
        subprocess.Popen(command) as node,
        httpx.Client(timeout=60, trust_env=False) as client,
    ):
        try:
            _wait_for(port)
            yield Devnet(f"http://127.0.0.1:{port}", client)
        finally:
            node.kill()


def _wait_for(port: int) -> None:
    for _ in range(1200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise TimeoutError("anvil did not start within a minute")


@cache
def _artifact(name: str) -> tuple[list[dict], str]:
    if name in _ARTIFACTS:
        built = json.loads((_UNISWAP / _ARTIFACTS[name]).read_text())
        return built["abi"], built["bytecode"].removeprefix("0x")
    path = HERE / "build" / f"Simulated_sol_{name}"
    return json.loads(path.with_suffix(".abi").read_text()), path.with_suffix(".bin").read_text()


def _types(parameters: list[dict]) -> list[str]:
    return [
        f"({','.join(_types(one['components']))})" if one["type"] == "tuple" else one["type"]
        for one in parameters
    ]


class Contract(str):
    """A contract's address, which also knows its functions."""

    def __new__(cls, net: "Devnet", name: str, address: str) -> "Contract":
        contract = super().__new__(cls, address)
        contract.net = net
        contract.functions = {entry.get("name"): entry for entry in _artifact(name)[0]}
        return contract

    def data(self, function: str, *arguments: object) -> bytes:
        types = _types(self.functions[function]["inputs"])
        selector = self.net.keccak(f"{function}({','.join(types)})")[:4]
        return selector + eth_abi.encode(types, arguments)

    def call(self, function: str, *arguments: object) -> object:
        """Returns the function's first result."""
        asked = {"to": self, "data": "0x" + self.data(function, *arguments).hex()}
        answer = bytes.fromhex(self.net.rpc("eth_call", asked, "latest")[2:])
        return eth_abi.decode(_types(self.functions[function]["outputs"]), answer)[0]

    def send(self, sender: str, function: str, *arguments: object, value: int = 0) -> str:
        return self.net.send(sender, self, self.data(function, *arguments), value)


class Devnet:
    def __init__(self, url: str, client: httpx.Client) -> None:
        self.url = url
        self._client = client
        self._wallets = 0
        self._mining = True
        self.keccak = cache(self._keccak)
        self.rpc("evm_setAutomine", False)
        self.deployer = self.rpc("eth_accounts")[0]
        self.rpc("anvil_setBalance", self.deployer, hex(10**9 * ETHER))
        self.weth = self.deploy(self.deployer, "WETH9")
        self.v2_factory = self.deploy(self.deployer, "V2Factory", self.deployer)
        self.v2 = self.deploy(self.deployer, "V2Router", self.v2_factory, self.weth)
        factory = self.deploy(self.deployer, "V3Factory")
        self.v3 = self.deploy(self.deployer, "V3Router", factory, self.weth)
        self.positions = self.deploy(self.deployer, "V3Positions", factory, self.weth, factory)

    def rpc(self, method: str, *params: object) -> object:
        asked = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = self._client.post(self.url, json=asked).json()
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def _keccak(self, text: str) -> bytes:
        return bytes.fromhex(self.rpc("web3_sha3", "0x" + text.encode().hex())[2:])

    def wallet(self, balance: int = 100 * ETHER) -> str:
        """Returns a new wallet, to which the deployer has sent `balance`."""
        self._wallets += 1
        address = "0x" + self.keccak(f"wallet {self._wallets}")[:20].hex()
        if balance:
            self.send(self.deployer, address, value=balance)
        return address

    def send(self, sender: str, to: str | None, data: bytes = b"", value: int = 0) -> str:
        """Sends a transaction, and mines it unless `one_block` is open. Returns its hash."""
        sent = {"from": sender, "to": to, "data": "0x" + data.hex(), "value": hex(value)}
        tx = self.rpc("eth_sendTransaction", sent | {"gas": hex(8_000_000)})
        if self._mining:
            self.mine()
        return tx

    @contextmanager
    def one_block(self) -> Iterator[None]:
        self._mining = False
        try:
            yield
        finally:
            self._mining = True
            self.mine()

    def mine(self, blocks: int = 1) -> None:
        self.rpc("anvil_mine", hex(blocks))

    def wait(self, seconds: int) -> None:
        self.rpc("evm_increaseTime", seconds)
        self.mine()

    def now_s(self) -> int:
        return int(self.rpc("eth_getBlockByNumber", "latest", False)["timestamp"], 16)

    def finalize(self) -> None:
        self.mine(2)

    def receipt(self, tx: str) -> dict:
        return self.rpc("eth_getTransactionReceipt", tx)

    def deploy(self, sender: str, name: str, *arguments: object) -> Contract:
        abi, code = _artifact(name)
        inputs = next((entry["inputs"] for entry in abi if entry["type"] == "constructor"), [])
        tx = self.send(
            sender, None, bytes.fromhex(code) + eth_abi.encode(_types(inputs), arguments)
        )
        return Contract(self, name, self.receipt(tx)["contractAddress"])

    def coin(self, owner: str, ticker: str, decimals: int = 18) -> Contract:
        """Deploys a token, whose whole supply of a billion goes to `owner`."""
        return self.deploy(owner, "Coin", ticker, decimals, 10 ** (9 + decimals), owner)

    def add_v2_liquidity(self, owner: str, coin: Contract, amount: int, wei: int) -> str:
        coin.send(owner, "approve", self.v2, NEVER)
        return self.v2.send(owner, "addLiquidityETH", coin, amount, 0, 0, owner, NEVER, value=wei)

    def add_v3_liquidity(self, owner: str, coin: Contract, amount: int, wei: int) -> str:
        """Creates the pool, and spreads the amounts over every price."""
        (first, amount0), (second, amount1) = sorted([(coin, amount), (self.weth, wei)])
        root_price = isqrt((amount1 << 192) // amount0)
        pool = (first, second, V3_FEE)
        self.positions.send(owner, "createAndInitializePoolIfNecessary", *pool, root_price)
        coin.send(owner, "approve", self.positions, NEVER)
        position = (*pool, -887220, 887220, amount0, amount1, 0, 0, owner, NEVER)
        steps = [self.positions.data("mint", position), self.positions.data("refundETH")]
        return self.positions.send(owner, "multicall", steps, value=wei)

    def buy(self, wallet: str, coin: Contract, wei: int) -> str:
        """Buys on Uniswap v2."""
        function = "swapExactETHForTokensSupportingFeeOnTransferTokens"
        return self.v2.send(wallet, function, 0, [self.weth, coin], wallet, NEVER, value=wei)

    def sell(self, wallet: str, coin: Contract, amount: int) -> str:
        """Sells on Uniswap v2, after an approval if the router has none."""
        if coin.call("allowance", wallet, self.v2) < amount:
            coin.send(wallet, "approve", self.v2, NEVER)
        function = "swapExactTokensForETHSupportingFeeOnTransferTokens"
        return self.v2.send(wallet, function, amount, 0, [coin, self.weth], wallet, NEVER)
