"""Prices, series of bars, and their indicators."""
