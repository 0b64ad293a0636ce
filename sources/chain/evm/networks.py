"""A chain's money is known by address, since any token can claim a ticker."""

from collections.abc import Mapping
from typing import NamedTuple


class Network(NamedTuple):
    native: str
    wrapped: str | None = None
    stablecoins: Mapping[str, str] = {}  # their names, by address


LOCAL_IDS = (1337, 31337)  # anvil, Hardhat and `geth --dev`
_OP_STACK_WETH = "0x4200000000000000000000000000000000000006"

# A bridged stablecoin counts as the one that it stands for.
NETWORKS = {
    **dict.fromkeys(LOCAL_IDS, Network("ETH")),
    1: Network(  # Ethereum
        "ETH",
        "0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2",
        {
            "0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48": "USDC",
            "0xdac17f958d2ee523a2206206994597c13d831ec7": "USDT",
            "0x6b175474e89094c44da98b954eedeac495271d0f": "DAI",
        },
    ),
    10: Network(  # OP Mainnet
        "ETH",
        _OP_STACK_WETH,
        {
            "0x0b2c639c533813f4aa9d7837caf62653d097ff85": "USDC",
            "0x7f5c764cbc14f9669b88837ca1490cca17c31607": "USDC",
            "0x94b008aa00579c1307b0ef2c499ad98a8ce58e58": "USDT",
            "0xda10009cbd5d07dd0cecc66161fc93d7c9000da1": "DAI",
        },
    ),
    56: Network(  # BNB Smart Chain
        "BNB",
        "0xbb4cdb9cbd36b01bd1cbaebf2de08d9173bc095c",
        {
            "0x8ac76a51cc950d9822d68b83fe1ad97b32cd580d": "USDC",
            "0x55d398326f99059ff775485246999027b3197955": "USDT",
            "0x1af3f329e8be154074d8769d1ffa4ee058b1dbc3": "DAI",
        },
    ),
    137: Network(  # Polygon
        "POL",
        "0x0d500b1d8e8ef31e21c99d1db9a6444d3adf1270",
        {
            "0x3c499c542cef5e3811e1192ce70d8cc03d5c3359": "USDC",
            "0x2791bca1f2de4661ed88a30c99a7a9449aa84174": "USDC",
            "0xc2132d05d31c914a87c6611c10748aeb04b58e8f": "USDT",
            "0x8f3cf7ad23cd3cadbd9735aff958023239c6a063": "DAI",
        },
    ),
    8453: Network(  # Base
        "ETH",
        _OP_STACK_WETH,
        {
            "0x833589fcd6edb6e08f4c7c32d4f71b54bda02913": "USDC",
            "0xd9aaec86b65d86f6a7b5b1b0c42ffa531710b6ca": "USDC",
            "0xfde4c96c8593536e31f229ea8f37b2ada2699bb2": "USDT",
            "0x50c5725949a6f0c72e6c4a641f24049a917db0cb": "DAI",
        },
    ),
    42161: Network(  # Arbitrum One
        "ETH",
        "0x82af49447d8a07e3bd95bd0d56f35241523fbab1",
        {
            "0xaf88d065e77c8cc2239327c5edb3a432268e5831": "USDC",
            "0xff970a61a04b1ca14834a43f5de4533ebddb5cc8": "USDC",
            "0xfd086bc7cd5c481dcc9c85ebe478a1c0b69fcbb9": "USDT",
            "0xda10009cbd5d07dd0cecc66161fc93d7c9000da1": "DAI",
        },
    ),
    43114: Network(  # Avalanche C-Chain
        "AVAX",
        "0xb31f66aa3c1e785363f0875a1b74e27b85fd66c7",
        {
            "0xb97ef9ef8734c71904d8002f8b6bc66dd9c48a6e": "USDC",
            "0x9702230a8ea53601f5cd2dc00fdbc13d4df4a8c7": "USDT",
        },
    ),
}
