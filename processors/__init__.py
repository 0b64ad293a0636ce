"""The pure fold: one file for each rule. `wiring` gives the order in which they run."""
