"""These fixed limits bound what enters the log."""

FACT_BYTES = 256 * 1024
NAME_CHARS = 128
JSON_DEPTH = 32
REGIME_LENGTH = 1024
LINE_BYTES = 1024 * 1024
FUTURE_S = 300
