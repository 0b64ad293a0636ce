"""Reads freqtrade's backtest results and its live database."""
