"""The live knowledge in Qdrant."""
