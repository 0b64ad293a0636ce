"""The plain records that a desk's state is made of."""
