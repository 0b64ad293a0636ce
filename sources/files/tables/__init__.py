"""Finds a table's header and the role of each column."""
