import multiprocessing
import os
import time

import pytest

from hotstove.analysis.cores import on_all_cores
from hotstove.schemas.errors import HotstoveError


def test_an_interrupt_ends_the_processes_without_waiting_for_their_work():
    def interrupt(steps):
        raise KeyboardInterrupt

    before = multiprocessing.active_children()
    with pytest.raises(KeyboardInterrupt):
        list(on_all_cores(time.sleep, [0, 3600, 3600, 3600], interrupt))
    assert set(multiprocessing.active_children()) <= set(before)


def test_a_process_that_dies_is_a_clear_error():
    with pytest.raises(HotstoveError, match="ended early"):
        list(on_all_cores(os._exit, [1]))
