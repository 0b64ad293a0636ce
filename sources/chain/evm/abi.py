"""A contract's events and functions go by the Keccak hashes of their signatures."""

from typing import Any, NamedTuple, Self

# The tests hash each signature again.
SIGNATURES: dict[str, str] = {}


def _hashed(signature: str, digits: str) -> str:
    SIGNATURES[signature] = f"0x{digits}"
    return SIGNATURES[signature]


TRANSFER = _hashed(
    "Transfer(address,address,uint256)",
    "ddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef",
)
DEPOSIT = _hashed(
    "Deposit(address,uint256)", "e1fffcc4923d04b559f4d29a8bfc6cda04eb5b0d3c460751c2402c5c5cc9109c"
)
WITHDRAWAL = _hashed(
    "Withdrawal(address,uint256)",
    "7fcf532c15f0a6db0bd6d0e038bea71d30d808c7d98cb3bf7268a95bf5081b65",
)
USER_OPERATION = _hashed(
    "UserOperationEvent(bytes32,address,address,uint256,bool,uint256,uint256)",
    "49628fd1471006c1482da88028e9ce4dbb080b815c9b0344d39e5a8e6ec1419f",
)
# Each of these kinds is Uniswap's own event, and then that of its forks which changed it.
V2_SWAPS = (
    _hashed(
        "Swap(address,uint256,uint256,uint256,uint256,address)",
        "d78ad95fa46c994b6551d0da85fc275fe613ce37657fb8d5e3d130840159d822",
    ),
    _hashed(
        "Swap(address,address,uint256,uint256,uint256,uint256)",
        "b3e2773606abfd36b5bd91394b3a54d1398336c65005baf7bf7a05efeffaf75b",
    ),
)
V3_SWAPS = (
    _hashed(
        "Swap(address,address,int256,int256,uint160,uint128,int24)",
        "c42079f94a6350d7e6235f29174924f928cc2ac818eb64fed8004e115fbcca67",
    ),
    _hashed(
        "Swap(address,address,int256,int256,uint160,uint128,int24,uint128,uint128)",
        "19b47279256b2a23a1665c810c8d55a1758940ee09377d4f8d26497a3577dc83",
    ),
)
SWAPS = (*V2_SWAPS, *V3_SWAPS)
V2_LIQUIDITY = (
    _hashed(
        "Mint(address,uint256,uint256)",
        "4c209b5fc8ad50758f13e2e1088ba56a560dff690a1c6fef26394f4c03821c4f",
    ),
    _hashed(
        "Burn(address,uint256,uint256,address)",
        "dccd412f0b1252819cb1fd330b93224ca42612892bb3f4f789976e6d81936496",
    ),
    _hashed(
        "Burn(address,address,uint256,uint256)",
        "5d624aa9c148153ab3446c1b154f660ee7701e549fe9b62dab7171b1c80e6fa2",
    ),
)

APPROVE = _hashed("approve(address,uint256)", "095ea7b3")
SEND = _hashed("transfer(address,uint256)", "a9059cbb")
BALANCE_OF = _hashed("balanceOf(address)", "70a08231")
DECIMALS = _hashed("decimals()", "313ce567")
SYMBOL = _hashed("symbol()", "95d89b41")
TOTAL_SUPPLY = _hashed("totalSupply()", "18160ddd")
TOKEN0 = _hashed("token0()", "0dfe1681")
TOKEN1 = _hashed("token1()", "d21220a7")
RESERVES = _hashed("getReserves()", "0902f1ac")
IS_STABLE = _hashed("stable()", "22be3de1")
SLOT0 = _hashed("slot0()", "3850c7bd")

NOBODY = "0x" + "0" * 40
_WORD = 64  # hexadecimal digits


def as_word(address: str) -> str:
    return address[2:].zfill(_WORD)


def address_in(word: int) -> str:
    return f"0x{word % 2**160:040x}"


def words_in(data: str | None) -> list[int]:
    """Gives the first whole words of a log's data or a call's result."""
    digits = (data or "")[2 : 2 + 8 * _WORD]
    return [int(digits[end - _WORD : end], 16) for end in range(_WORD, len(digits) + 1, _WORD)]


def signed(word: int) -> int:
    return word - 2**256 if word >> 255 else word


def text_in(data: str | None) -> str:
    """Reads a string, or the 32 bytes that early tokens such as MKR give instead."""
    raw = bytes.fromhex((data or "")[2 : 2 + 8 * _WORD])
    if len(raw) > 32:
        raw = raw[64:][: int.from_bytes(raw[32:64])]
    return raw.rstrip(b"\0").decode(errors="replace")


class Log(NamedTuple):
    """`topic` says which event this is, and `indexed` holds the other topics as addresses."""

    emitter: str
    topic: str | None
    indexed: tuple[str, ...]
    data: str
    tx: str
    height: int
    tx_index: int

    @classmethod
    def of(cls, reply: dict[str, Any]) -> Self:
        topics = [topic.lower() for topic in reply["topics"]]
        return cls(
            reply["address"].lower(),
            topics[0] if topics else None,
            tuple(f"0x{topic[-40:]}" for topic in topics[1:]),
            reply["data"].lower(),
            reply["transactionHash"],
            int(reply["blockNumber"], 16),
            int(reply["transactionIndex"], 16),
        )
