"""A learned rule advises until its own record earns it the right to refuse."""
