"""What every processor works with: the desk's state, the current step, and timers."""
