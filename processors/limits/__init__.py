"""Limits and halts stop an agent by arithmetic on its account, before any other gate."""
