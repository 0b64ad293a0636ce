"""A reply to `getTransaction` is brought to one form, from `json` and `jsonParsed` alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError
from pydantic.alias_generators import to_camel

from ....schemas.addresses import SOLANA, asset_of
from ....schemas.errors import BadInput
from ....schemas.fields import Address
from ....schemas.jsonl import describe
from ....schemas.times import LATEST, SECOND
from ..movements import units
from .instructions import Effects

SOL = "SOL"

_U64 = Annotated[int, Field(ge=0, lt=2**64)]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class _Amount(_Part):
    amount: _U64
    decimals: Annotated[int, Field(ge=0, le=255)]


class _TokenBalance(_Part):
    account_index: NonNegativeInt
    mint: Address
    owner: Address
    ui_token_amount: _Amount


class _Instruction(_Part):
    program_id: str | None = None
    program_id_index: NonNegativeInt = 0
    accounts: list[NonNegativeInt | Address] = []
    data: str = ""
    parsed: Any = None


class _Inner(_Part):
    index: int
    instructions: list[_Instruction]


class _Loaded(_Part):
    writable: list[Address] = []
    readonly: list[Address] = []


class _Meta(_Part):
    err: Any = None
    fee: _U64
    pre_balances: list[_U64]
    post_balances: list[_U64]
    pre_token_balances: list[_TokenBalance] | None = None
    post_token_balances: list[_TokenBalance] | None = None
    inner_instructions: list[_Inner] | None = None
    loaded_addresses: _Loaded | None = None


class _Key(_Part):
    pubkey: Address
    signer: bool = False


class _Header(_Part):
    num_required_signatures: int = 1


class _Message(_Part):
    account_keys: Annotated[list[Address] | list[_Key], Field(min_length=1)]
    header: _Header = _Header()
    instructions: list[_Instruction] = []


class _Signed(_Part):
    signatures: Annotated[list[Annotated[str, Field(max_length=100)]], Field(min_length=1)]
    message: _Message


class _Result(_Part):
    slot: Annotated[int, Field(ge=0, lt=2**40)]
    block_time: Annotated[int, Field(gt=0, le=LATEST // SECOND)]
    transaction_index: Annotated[int, Field(ge=0, lt=2**20)] | None = None
    meta: _Meta
    transaction: _Signed


def sol(lamports: int) -> Decimal:
    return units(lamports, 9)


class Held(NamedTuple):
    """Says what a token account holds. Wrapped SOL is the asset `SOL`."""

    owner: str
    asset: str
    raw: int
    decimals: int

    @property
    def amount(self) -> Decimal:
        return units(self.raw, self.decimals)


@dataclass(frozen=True)
class Transaction:
    """Each dictionary is keyed by account. `index` is its place in its block, if that is given."""

    signature: str
    slot: int
    index: int
    time: int
    has_failed: bool
    fee: int
    signers: list[str]  # the first pays the fee
    lamports: dict[str, tuple[int, int]]  # before and after
    before: dict[str, Held]
    after: dict[str, Held]
    effects: Effects

    @property
    def parties(self) -> set[str]:
        """Gives the wallets that it may have touched. One may own an account and not be listed."""
        return {*self.lamports, *(held.owner for _, held in self.token_accounts())}

    def token_accounts(self) -> Iterator[tuple[str, Held]]:
        yield from self.before.items()
        yield from self.after.items()

    def token_changes(self) -> Iterator[tuple[str, Held]]:
        """Gives each token account's change, and two for one that went to another owner."""
        for account in self.before | self.after:
            before, after = self.before.get(account), self.after.get(account)
            if before and after and before[:2] == after[:2]:
                after, before = after._replace(raw=after.raw - before.raw), None
            for change in (before and before._replace(raw=-before.raw), after):
                if change and change.raw:
                    yield account, change

    def gain(self, account: str) -> int:
        before, after = self.lamports.get(account, (0, 0))
        return after - before


def transaction_of(result: Any) -> Transaction:
    if isinstance(result, dict) and isinstance(result.get("transaction"), list | str):
        raise BadInput("its transaction is encoded; ask for the encoding json or jsonParsed")
    try:
        return _transaction(_Result.model_validate(result))
    except ValidationError as error:
        cause = describe(error)
    except (ValueError, LookupError, TypeError):
        cause = "its accounts, balances and instructions do not fit together"
    raise BadInput(f"this is no whole reply to getTransaction ({cause}); fetch it again")


def _transaction(result: _Result) -> Transaction:
    meta, message = result.meta, result.transaction.message
    keys = [key if isinstance(key, str) else key.pubkey for key in message.account_keys]
    signers = keys[: message.header.num_required_signatures]
    signers += (key.pubkey for key in message.account_keys if isinstance(key, _Key) and key.signer)
    if len(keys) < len(meta.pre_balances) and meta.loaded_addresses:  # `jsonParsed` has them all
        keys += meta.loaded_addresses.writable + meta.loaded_addresses.readonly
    balances = zip(meta.pre_balances, meta.post_balances, strict=True)
    return Transaction(
        signature=result.transaction.signatures[0],
        slot=result.slot,
        index=result.transaction_index or 0,
        time=result.block_time * SECOND,
        has_failed=meta.err is not None,
        fee=meta.fee,
        signers=list(dict.fromkeys([keys[0], *signers])),
        lamports=dict(zip(keys, balances, strict=True)),
        before=_held(meta.pre_token_balances or [], keys),
        after=_held(meta.post_token_balances or [], keys),
        effects=_effects(result, keys) if meta.err is None else Effects(),
    )


def _held(balances: list[_TokenBalance], keys: list[str]) -> dict[str, Held]:
    return {
        keys[each.account_index]: Held(
            each.owner,
            asset_of(SOLANA, each.mint),
            each.ui_token_amount.amount,
            each.ui_token_amount.decimals,
        )
        for each in balances
    }


def _effects(result: _Result, keys: list[str]) -> Effects:
    effects = Effects()
    inner = {group.index: group.instructions for group in result.meta.inner_instructions or ()}
    for number, outer in enumerate(result.transaction.message.instructions):
        for each in (outer, *inner.get(number, ())):
            program = each.program_id or keys[each.program_id_index]
            if isinstance(each.parsed, dict):
                effects.add_parsed(program, each.parsed, is_outer=each is outer)
            else:
                accounts = [key if isinstance(key, str) else keys[key] for key in each.accounts]
                effects.add(program, accounts, each.data, is_outer=each is outer)
    return effects
