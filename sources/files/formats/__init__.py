"""Gives the lines of cells in a file, whatever holds them."""
