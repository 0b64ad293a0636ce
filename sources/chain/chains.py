"""Opens the chains that a user names. There is no default URL."""

import re
from collections.abc import Iterable

from ...schemas.addresses import CHAIN_NAME, SOLANA
from ...schemas.errors import BadInput, Unavailable
from ..feeds.settings import EvmSettings, FeedSettings
from .evm.reader import EvmChain
from .interface import Chain
from .rpc import Rpc
from .solana import NEEDS_EXTRA


def urls_of(entries: Iterable[str]) -> dict[str, str]:
    """Reads `NAME=URL` entries, of which a later one wins. No message quotes one."""
    urls = {}
    for entry in entries:
        name, _, url = entry.partition("=")
        if not (url and re.fullmatch(CHAIN_NAME, name.lower())):
            raise BadInput(
                "give each chain as NAME=URL, such as solana=https://..., with a name of up to 20 "
                "letters, digits and hyphens"
            )
        urls[name.lower()] = url
    return urls


def open_chain(name: str, rpc: Rpc, settings: FeedSettings) -> Chain:
    """Every name but `solana` is that of an EVM chain."""
    if name != SOLANA:
        return EvmChain(name, rpc, settings.feed_evm.get(name, EvmSettings()))
    try:
        from .solana.chain import Solana
    except ImportError:
        raise Unavailable(NEEDS_EXTRA) from None
    return Solana(rpc)
