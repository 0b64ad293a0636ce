"""Chunks of knowledge, and what the desk learns from outcomes."""
