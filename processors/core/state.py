"""`DeskState` holds a desk's whole state, which a checkpoint stores as JSON.

Every collection has a bound, named here or in the policy. No record is held in two places, since
a checkpoint would make two of it.
"""

from collections import OrderedDict, deque
from dataclasses import dataclass, field, is_dataclass
from decimal import Decimal
from functools import cache
from hashlib import sha256
from typing import Annotated, Any, get_args, get_origin

from pydantic import TypeAdapter

from ...schemas.knowledge import Knowledge
from ...schemas.policy import Policy
from ...schemas.social import Claim
from ..agents.records import AgentRecord
from ..chains.records import CoinRecord, ReaderRecord
from ..corrections.records import Amendments, Order
from ..decisions.records import Lesson, PendingReview
from ..ledger.records import Contract
from ..limits.records import DeskLimits, HaltRecord
from ..market.records import Market
from ..social.records import ClaimRecord
from .kept_signals import KeptSignals, usual_text

MAX_IDS = 1_000_000
MAX_AGENTS = 100_000
MAX_MARKETS = 100_000


@dataclass(slots=True)
class DeskState:
    clock: int = 0
    seq: int = 0
    place: int = -1  # of the last entry: its position, unless positions fail to rise
    live: bool = False  # the fact that last moved the clock was dated in the present
    seeded: bool = False
    told_ahead: bool = False  # a notice has said that the clock is ahead, and it still is
    policy: Policy = field(default_factory=Policy)
    ids: OrderedDict[str, str] = field(default_factory=OrderedDict)  # to content hashes
    timers: dict[str, tuple[int, int]] = field(default_factory=dict)  # due, and as queued
    timer_queue: list[tuple[int, str]] = field(default_factory=list)  # a heap
    agents: dict[str, AgentRecord] = field(default_factory=dict)
    confirmed_books: dict[str, AgentRecord] = field(default_factory=dict)  # by agent
    on_every_symbol: dict[str, None] = field(default_factory=dict)  # paper agents on every symbol
    markets: dict[str, Market] = field(default_factory=dict)
    contracts: dict[str, Contract] = field(default_factory=dict)  # MAX_MARKETS
    own_contracts: dict[str, Contract] = field(default_factory=dict)  # by `own_key`; MAX_MARKETS
    aliases: dict[str, str] = field(default_factory=dict)  # to symbols; MAX_MARKETS
    coins: dict[str, CoinRecord] = field(default_factory=dict)  # by asset; MAX_COINS
    coin_names: dict[str, dict[str, None]] = field(default_factory=dict)  # to assets
    wallets: dict[str, str] = field(default_factory=dict)  # to their agents; MAX_WALLETS
    readers: dict[str, ReaderRecord] = field(default_factory=dict)  # by chain; MAX_CHAINS
    pairs: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # priced, by both assets
    converting: dict[str, None] = field(default_factory=dict)  # agents with a foreign asset
    signals: KeptSignals = field(default_factory=KeptSignals)
    reviews: dict[str, PendingReview] = field(default_factory=dict)  # advisor.timeout_s
    lessons: deque[Lesson] = field(default_factory=deque)  # veto.memory
    claims: dict[str, ClaimRecord] = field(default_factory=dict)  # reputation.callout_s
    unread: dict[str, Claim] = field(default_factory=dict)  # posts, by id; MAX_UNREAD
    chunks: dict[str, dict[str, Knowledge]] = field(default_factory=dict)  # knowledge.max_chunks
    chunk_count: int = 0
    halt: HaltRecord | None = None
    order: Order = field(default_factory=Order)
    amendments: Amendments = field(default_factory=Amendments)
    limits: DeskLimits = field(default_factory=DeskLimits)
    model_spend: dict[int, Decimal] = field(default_factory=dict)  # dollars, by UTC day
    charged_answers: dict[str, None] = field(default_factory=dict)  # MAX_CHARGED


def _shape(hint: Any) -> object:
    """Spells out the names and types of all fields, far sooner than a JSON schema would."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is not None:
        return _shape(arguments[0]) if origin is Annotated else [origin, *map(_shape, arguments)]
    if is_dataclass(hint):
        return {name: _shape(part) for name, part in hint.__annotations__.items()}
    parts = getattr(hint, "model_fields", {})
    return {name: _shape(part.annotation) for name, part in parts.items()} or hint


@cache
def _form() -> tuple[TypeAdapter[DeskState], bytes]:
    """Gives the state's codec, and a fingerprint that changes whenever its shape does."""
    shape = repr(_shape(DeskState)).encode()
    return TypeAdapter(DeskState), sha256(shape + usual_text()).digest()[:8]


def dump_state(state: DeskState) -> bytes:
    adapter, fingerprint = _form()
    state.signals.pack()
    return fingerprint + adapter.dump_json(state)


def load_state(data: bytes) -> DeskState:
    """Raises ValueError for bytes that are damaged, or that hold a state of another shape."""
    adapter, fingerprint = _form()
    if not data.startswith(fingerprint):
        raise ValueError("the checkpoint holds a state of another shape")
    return adapter.validate_json(data[len(fingerprint) :])
