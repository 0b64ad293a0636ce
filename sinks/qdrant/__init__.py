"""This package keeps the live knowledge in Qdrant."""
