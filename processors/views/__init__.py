"""The desk's state as JSON and as prompt text. Nothing here changes the state."""
