"""Turns the files that traders have into facts. `staging.stage_files` is the way in."""
