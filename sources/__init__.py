"""Sources turn files, live feeds and the simulated market into facts."""
