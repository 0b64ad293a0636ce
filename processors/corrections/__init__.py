"""Voids and late facts restate a desk: its past is folded again, and the difference is emitted."""
