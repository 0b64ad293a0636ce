"""How far each partition is folded. Most facts derive nothing, so the output cannot tell."""

import time

from ..processors.fold import FOLD_VERSION
from .log import Log, Partition

_KEY = "folded"


def mark_folded(log: Log, partition: Partition, end: int) -> None:
    log.write(("progress", partition), [(_KEY, b"%d %d" % (FOLD_VERSION, end))])


def folded_end(log: Log, partition: Partition) -> int:
    """Every fact before this position is folded, and its events are in the log."""
    return _end_in(log.latest(("progress", partition), _KEY) or b"")


def wait_folded(log: Log, partition: Partition, position: int, timeout_s: float) -> bool:
    """Waits until somebody has folded the fact at `position`, and says whether that happened."""
    deadline = time.monotonic() + timeout_s
    offset = log.end(("progress", partition))
    end = folded_end(log, partition)
    while end <= position:
        if (left_s := deadline - time.monotonic()) <= 0:
            return False
        for page in log.fetch({("progress", partition): offset}, left_s).values():
            marks = [_end_in(payload) for _, key, payload in page.records if key == _KEY]
            offset, end = page.end, max([end, *marks])
    return True


def lag(log: Log) -> int:
    """Says about how many facts wait to be folded, over all desks."""
    return sum(max(end - folded_end(log, p), 0) for p, end in log.ends("facts").items())


def _end_in(mark: bytes) -> int:
    number = mark.removeprefix(b"%d " % FOLD_VERSION)
    return int(number) if number != mark and number.isdigit() and len(number) < 20 else 0
