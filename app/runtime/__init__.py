"""The pipeline, and the long-running service around it. Nothing here prints or serves."""
