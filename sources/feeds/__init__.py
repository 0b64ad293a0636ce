"""Live feeds: bars, and the collectors that turn public data into observations."""
