"""Claims and calls are checked against the ledger, and earn or lose reputation."""
