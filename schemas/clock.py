"""Writers read the wall clock. The fold never does."""

import time


def now() -> int:
    """Gives the time in UTC microseconds."""
    return time.time_ns() // 1000
