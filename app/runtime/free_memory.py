"""A long-running process gives the memory that it has freed back to the system.

glibc keeps for each thread the most that it ever used, and loading or saving a desk takes several
times its state for a moment. A server would so come to hold twenty times that state.
"""

import ctypes
import threading

_PAUSE_S = 5.0
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE_BYTES = 2**20


def return_free_memory(stopping: threading.Event) -> None:
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "malloc_trim"):
        return
    # Left alone, these rise with the largest block freed, and no trim reaches a thread's top block.
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
    libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BYTES)
    while not stopping.wait(_PAUSE_S):
        libc.malloc_trim(0)
