"""Gives a fold its own past from the log, for when it has to restate itself."""

from collections.abc import Iterator

from ..processors.core.state import DeskState
from ..processors.corrections.past import Entry, Past
from ..schemas import wire
from .checkpoints import Checkpoint, read_blob, read_history, read_manifest
from .desk import Desk
from .facts import entries
from .log import Log


class LogPast(Past):
    """No checkpoint holds for a fold with pinned keys, and a replay trusts none."""

    def __init__(self, log: Log, desk: str, *, with_checkpoints: bool = False) -> None:
        self._log, self._desk, self._with_checkpoints = log, desk, with_checkpoints
        self._listed: dict[int, Checkpoint] = {}

    def entries(self, after: int, before: int, with_bars: bool = True) -> Iterator[Entry]:
        partition, start = self._log.partition_of(self._desk), after + 1
        if start == 0 and self._with_checkpoints:
            saved = read_manifest(self._log, partition).desks.get(self._desk)
            start = saved.first if saved else 0
        records = self._log.scan(("facts", partition), start, before)
        wanted = (r for r in records if with_bars or not _is_bar(r[2]))
        return entries(self._desk, wanted)

    def checkpoints(self) -> list[int]:
        if not self._with_checkpoints:
            return []
        partition = self._log.partition_of(self._desk)
        saved = read_manifest(self._log, partition).desks.get(self._desk)
        listed = [*read_history(self._log, partition, saved), saved.latest] if saved else []
        self._listed = {checkpoint.position: checkpoint for checkpoint in listed}
        return sorted(self._listed)

    def checkpoint(self, place: int) -> DeskState | None:
        partition = self._log.partition_of(self._desk)
        try:
            data = read_blob(self._log, partition, self._listed[place].blob)
            return Desk.load(self._desk, data, past=self).state
        except ValueError:  # It is damaged, outdated or replaced by now, and an older one will do.
            return None


def _is_bar(payload: bytes) -> bool:
    return payload.startswith(wire.BAR_HEAD) and wire.read_bar(payload) is not None
