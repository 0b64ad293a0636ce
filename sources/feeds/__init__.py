"""Live feeds bring bars, and turn public data into observations."""
