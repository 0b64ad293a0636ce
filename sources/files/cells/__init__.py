"""Reads single cells and names as people and programs spell them."""
