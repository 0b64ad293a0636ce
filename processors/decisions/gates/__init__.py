"""The gates that a signal passes, each a function from a question to a result."""
