"""Chains are read, and never signed for. See docs/chains.md."""
