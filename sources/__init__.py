"""Files, live feeds and the simulated market, turned into facts."""
