"""The HTTP API that `hotstove serve` runs."""
