"""Every processor works with the desk's state, the current step, its signals and timers."""
