"""The desk knows coins by their addresses, agents by their wallets, and how far chains are read."""
