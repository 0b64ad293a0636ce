"""Simulated trading: paper agents, and the shadows of refused entries."""
