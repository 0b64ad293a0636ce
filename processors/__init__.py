"""The fold is pure, and has a folder for each subject. `wiring` orders their rules."""
