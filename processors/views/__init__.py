"""Views show the desk's state as JSON and as prompt text. They change nothing."""
