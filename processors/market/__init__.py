"""Ticks give prices, series of bars, and their indicators."""
