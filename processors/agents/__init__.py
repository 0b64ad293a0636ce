"""These rules keep an agent's state, instincts and memory."""
