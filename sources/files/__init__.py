"""The files that traders have, turned into facts. `staging.stage_files` is the way in."""
