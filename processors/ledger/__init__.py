"""Positions, round trips and their profit and loss."""
