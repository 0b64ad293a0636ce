"""Timers run on the desk's clock. Each has a name, and setting it again moves it."""

from heapq import heapify, heappop, heappush

from .state import DeskState

_JOIN = "\0"  # no name may hold it


def set_timer(state: DeskState, due: int, kind: str, *names: str) -> None:
    key = _JOIN.join((kind, *names))
    queued = state.timers.get(key, (0, due + 1))[1]
    if queued <= due:  # its old place comes up first, and it is queued again from there
        state.timers[key] = (due, queued)
        return
    state.timers[key] = (due, due)
    heappush(state.timer_queue, (due, key))
    if len(state.timer_queue) > 2 * len(state.timers) + 1000:
        state.timer_queue[:] = [(queued, key) for key, (_, queued) in state.timers.items()]
        heapify(state.timer_queue)


def cancel_timer(state: DeskState, kind: str, *names: str) -> None:
    state.timers.pop(_JOIN.join((kind, *names)), None)


def next_timer(state: DeskState, before: int) -> tuple[int, list[str]] | None:
    """Takes the earliest timer that is due before this time: its time, its kind and its names."""
    queue = state.timer_queue
    while queue and queue[0][0] < before:
        place, key = heappop(queue)
        due, queued = state.timers.get(key, (0, -1))
        if queued != place:
            continue
        if due == place:
            del state.timers[key]
            return due, key.split(_JOIN)
        state.timers[key] = (due, due)
        heappush(queue, (due, key))
    return None
