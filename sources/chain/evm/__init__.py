"""Any EVM chain is read through the standard JSON-RPC methods of its node."""
