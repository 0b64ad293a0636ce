"""These rules simulate trades: those of paper agents, and the shadows of refused entries."""
