"""Reads Solana, from a node or from its saved replies."""

NEEDS_EXTRA = "reading Solana needs base58 and solders; install `hotstove[chain]`"
