"""Reads a trader's own history: `fills` has a row for each fill, and `closed` for each trade."""
