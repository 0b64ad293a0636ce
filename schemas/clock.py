"""The wall clock, for writers. The fold never reads it."""

import time


def now() -> int:
    """UTC microseconds."""
    return time.time_ns() // 1000
