"""A coin, which is a token on a chain, is known by its address, and so is a wallet.

On Solana a coin's asset is its mint, in which case matters. On an EVM chain it is `0x…@chain` in
lower case, since one address may be another coin on each chain.
"""

import re
from functools import lru_cache, reduce

SOLANA = "solana"
CHAIN_NAME = r"[a-z][a-z0-9-]{0,19}"  # so that a pair of two coins fits a name's 128 characters

_DIGITS = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_BASE58 = rf"[{_DIGITS}]"
_SOLANA = rf"{_BASE58}{{32,44}}"
_EVM = r"0[xX][0-9a-fA-F]{40}"
_ADDRESS = re.compile(rf"{_EVM}|{_SOLANA}")
_COIN = re.compile(rf"{_EVM}(?:@(?i:{CHAIN_NAME}))?|{_SOLANA}", re.ASCII)
CHAIN_TX = rf"0[xX][0-9a-fA-F]{{64}}|{_BASE58}{{86,88}}"
_TX = re.compile(CHAIN_TX)
_ON_CHAIN = re.compile(rf"({_EVM})@{CHAIN_NAME}")
COINS_IN_TEXT = re.compile(rf"\b(?:{_COIN.pattern})\b", re.ASCII)

# These decide what a stored fact means, so they are part of the log format.
_KNOWN = {
    "So11111111111111111111111111111111111111112": "SOL",
    "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v": "USDC",
    "Es9vMFrzaCERmJfrF4H2FYD4KCoNkY11McCe8BenwNYB": "USDT",
}


def is_evm(address: str) -> bool:
    return address[:2] in ("0x", "0X")


def is_address(text: str) -> bool:
    """A node refuses base58 that is not 32 bytes long, as that of a key that was cut short."""
    if not _ADDRESS.fullmatch(text):
        return False
    if is_evm(text):
        return True
    digits = text.lstrip("1")  # Each leading 1 stands for a byte of zero.
    number = reduce(lambda total, digit: total * 58 + _DIGITS.index(digit), digits, 0)
    return len(text) - len(digits) + (number.bit_length() + 7) // 8 == 32


def normal_address(text: str) -> str:
    """Checks an address, and gives an EVM one in lower case."""
    if not is_address(text):
        raise ValueError(
            "it is no address; give 0x and 40 hexadecimal digits, or a key of 32 bytes in base58"
        )
    return text.lower() if is_evm(text) else text


@lru_cache(maxsize=4096)
def is_coin(asset: str) -> bool:
    """Tells whether an asset is spelled as an address."""
    return _COIN.fullmatch(asset) is not None


def normal_coin(asset: str) -> str:
    """Gives the one spelling of a coin, and leaves any other asset alone."""
    if not is_coin(asset):
        return asset
    return asset.lower() if is_evm(asset) else _KNOWN.get(asset, asset)


def asset_of(chain: str, address: str) -> str:
    """Spells the asset at this address. A pair is `f"{asset}/{quote}"`.

    Solana's wrapped SOL, USDC and USDT get their names here. On an EVM chain the reader, which
    knows the chain's id, names the wrapped native coin and the stablecoins itself.
    """
    return normal_coin(f"{address}@{chain}" if is_evm(address) else address)


def chain_of(asset: str) -> str | None:
    """Names a coin's chain, where its spelling tells that."""
    if not is_coin(asset):
        return None
    return asset.partition("@")[2] or None if is_evm(asset) else SOLANA


def is_chain_tx(tx: str | None) -> bool:
    """Tells an EVM hash or a Solana signature from an exchange's id of a trade."""
    return tx is not None and _TX.fullmatch(tx) is not None


def without_chains(symbol: str) -> str:
    """Spells a symbol as one who has a single EVM chain in mind may write it."""
    return _ON_CHAIN.sub(r"\1", symbol) if "@" in symbol else symbol


def name_key(name: str) -> str:
    """Gives a coin's alias as the desk keeps it. A ticker ignores case, and an address does not."""
    return normal_coin(name) if is_coin(name) else name.removeprefix("$").upper()
