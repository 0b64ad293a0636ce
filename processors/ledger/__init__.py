"""The ledger keeps positions, round trips, and their profit and loss."""
