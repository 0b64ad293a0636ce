"""The gates that a signal passes, and the decision that they come to."""
