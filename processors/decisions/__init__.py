"""A signal passes the gates and gets a decision."""
