"""Reads the market's history: bars, ticks and the Fear & Greed index."""
