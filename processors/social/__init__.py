"""Claims, calls and the reputation that they earn."""
