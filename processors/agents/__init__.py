"""An agent's states, instincts and memory."""
