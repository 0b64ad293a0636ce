"""Balances tell what moved. A few of Solana's own instructions tell who paid, and what for."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple

from base58 import b58decode

SYSTEM = "11111111111111111111111111111111"
TOKEN_PROGRAMS = (
    "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA",
    "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb",  # Token-2022
)
METAPLEX = "metaqbxxUerdq28cj1RbAWkYQm3ybzjb6a8bt518x1s"

_CREATE, _TRANSFER, _CREATE_WITH_SEED, _ALLOCATE = 0, 2, 3, 8
_NEW_MINT, _CLOSE = (b"\x00", b"\x14"), b"\x09"
_NEW_METAPLEX_METADATA = b"\x21"
_NEW_TOKEN_METADATA = sha256(b"spl_token_metadata_interface:initialize_account").digest()[:8]
_LONGEST_DATA = 2048  # Decoding base58 takes quadratic time, and none of these is so long.


class Payment(NamedTuple):
    """An outer payment was written by the signer, and not made by a program on its behalf."""

    source: str
    target: str
    lamports: int
    is_outer: bool


@dataclass
class Effects:
    payments: list[Payment] = field(default_factory=list)
    rents: dict[str, Payment] = field(default_factory=dict)  # by the account that each opened
    closed_to: dict[str, str] = field(default_factory=dict)  # who got each account's lamports
    mints: dict[str, int] = field(default_factory=dict)  # the new ones, with their decimals
    tickers: dict[str, str] = field(default_factory=dict)  # by mint

    def add(self, program: str, accounts: list[str], encoded: str, *, is_outer: bool) -> None:
        if program not in (SYSTEM, METAPLEX, *TOKEN_PROGRAMS) or len(encoded) > _LONGEST_DATA:
            return
        data = b58decode(encoded)
        if program == SYSTEM:
            self._add_system(accounts, data, is_outer)
        elif program == METAPLEX:
            if data[:1] == _NEW_METAPLEX_METADATA:
                self.tickers[accounts[1]] = ticker_in(data, 1)
        elif data[:8] == _NEW_TOKEN_METADATA:
            self.tickers[accounts[2]] = ticker_in(data, 8)
        elif data[:1] in _NEW_MINT:
            self.mints[accounts[0]] = data[1]
        elif data[:1] == _CLOSE:
            self.closed_to[accounts[0]] = accounts[1]

    def _add_system(self, accounts: list[str], data: bytes, is_outer: bool) -> None:
        tag = _number(data, 0, 4) if data else None
        if tag == _TRANSFER:
            self.payments.append(Payment(accounts[0], accounts[1], _number(data, 4), is_outer))
        elif tag in (_CREATE, _CREATE_WITH_SEED):
            at = 4 if tag == _CREATE else 44 + _number(data, 36)  # after a base key and a seed
            self.rents[accounts[1]] = Payment(accounts[0], accounts[1], _number(data, at), is_outer)
        elif tag == _ALLOCATE:
            self._allocate(accounts[0])

    def add_parsed(self, program: str, parsed: dict[str, Any], *, is_outer: bool) -> None:
        kind, info = parsed.get("type"), parsed.get("info", {})
        if program == SYSTEM:
            if kind == "transfer":
                source, target = info["source"], info["destination"]
                self.payments.append(Payment(source, target, int(info["lamports"]), is_outer))
            elif kind in ("createAccount", "createAccountWithSeed"):
                source, target = info["source"], info["newAccount"]
                self.rents[target] = Payment(source, target, int(info["lamports"]), is_outer)
            elif kind == "allocate":
                self._allocate(info["account"])
        elif program in TOKEN_PROGRAMS:
            if kind == "initializeTokenMetadata":
                self.tickers[info["mint"]] = str(info["symbol"])
            elif kind in ("initializeMint", "initializeMint2"):
                self.mints[info["mint"]] = int(info["decimals"])
            elif kind == "closeAccount":
                self.closed_to[info["account"]] = info["destination"]

    def _allocate(self, account: str) -> None:
        """A program may open an account in two steps, and then the payment before was its rent."""
        for payment in reversed(self.payments):
            if payment.target == account:
                self.payments.remove(payment)
                self.rents[account] = payment
                return


def _number(data: bytes, at: int, size: int = 8) -> int:
    return int.from_bytes(data[at : at + size], "little")


def ticker_in(data: bytes, name_at: int) -> str:
    """Metadata holds a name and then a ticker, each after its length."""
    at = name_at + 4 + _number(data, name_at, 4)
    return data[at + 4 : at + 4 + _number(data, at, 4)].decode(errors="replace").rstrip("\0")
