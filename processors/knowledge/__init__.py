"""These rules keep chunks of knowledge, and learn from outcomes."""
