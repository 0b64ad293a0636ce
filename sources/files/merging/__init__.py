"""Settles what no single row can tell, once the facts are staged."""
