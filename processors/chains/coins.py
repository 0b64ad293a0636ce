"""A coin is its address. Its ticker is an alias, which other coins may share."""

import re
from functools import lru_cache

from ...schemas.addresses import is_coin, is_evm, name_key
from ...schemas.chains import Coin
from ...schemas.symbols import base_of, is_major
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..core.step import Booked, FoldStep, Restated
from .records import MAX_COINS, CoinRecord

_SHOWN_CHARS = 12
_ODD = re.compile(r"[^A-Za-z0-9]")


def objection(state: DeskState, fact: Coin) -> str | None:
    if len(state.coins) >= MAX_COINS and fact.asset not in state.coins:
        return f"a desk may know {MAX_COINS:,} coins; use another desk"
    return None


def on_coin(step: FoldStep, fact: Coin) -> None:
    state, asset = step.state, fact.asset
    if not is_coin(asset):  # It has a name of its own, as USDC has.
        return
    coin = state.coins.setdefault(asset, CoinRecord(fact.chain))
    for name in names_of(asset, coin.ticker):
        state.coin_names.get(name, {}).pop(asset, None)
    coin.ticker = fact.ticker or coin.ticker
    coin.created = coin.created if fact.created is None else fact.created
    for name in names_of(asset, coin.ticker):
        state.coin_names.setdefault(name, {})[asset] = None


def on_booked(_: FoldStep, booked: Booked) -> None:
    _note_pair(booked.agent, booked.fill.symbol)


def on_restated(_: FoldStep, restated: Restated) -> None:
    _note_pair(restated.agent, restated.symbol)


def _note_pair(agent: AgentRecord, symbol: str) -> None:
    if is_coin(asset := base_of(symbol)):
        agent.coins.setdefault(asset, {})[symbol] = None


@lru_cache(maxsize=4096)
def home_of(symbol: str) -> str:
    """Names the market that keeps what all of a coin's pairs share. Other symbols share nothing."""
    base = base_of(symbol)
    return base if is_coin(base) else symbol


def names_of(asset: str, ticker: str | None) -> list[str]:
    """Lists a coin's aliases. No coin gets the name of USDC, SOL or the like, or of an address."""
    names = [name_key(label_of(asset, ticker))]
    if "@" in asset:
        names.append(asset.partition("@")[0])
    name = name_key(ticker or "")
    if name and not (is_major(name) or is_coin(name)):
        names.append(name)
    return names


def coins_named(state: DeskState, agent: AgentRecord | None, name: str) -> list[str]:
    """Lists the coins that a name may mean: those that the agent trades, or else the desk's."""
    key = name_key(name)
    named = state.coin_names.get(key)
    if not named:
        return [key] if is_coin(key) else []
    own = [asset for asset in named if agent and asset in agent.coins]
    return own or list(named)


def label_of(asset: str, ticker: str | None) -> str:
    """Spells a coin for people: `WIF(EKpQ…zcjm)`. Only letters and digits of a ticker are shown."""
    address, at, chain = asset.partition("@")
    short = f"{address[: 6 if is_evm(address) else 4]}…{address[-4:]}{at}{chain}"
    shown = _ODD.sub("?", (ticker or "").removeprefix("$")[:_SHOWN_CHARS])
    return f"{shown}({short})" if shown else short
