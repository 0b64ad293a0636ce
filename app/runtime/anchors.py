"""Ties a read model to the log that filled it.

A read model resumes by position. If its log was wiped or restored since, the same positions hold
other facts, and going on would mix two histories in silence. So we note which fact stood at the
last position stored, and look for it again before we resume.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from zlib import crc32

from ...schemas.errors import Unavailable
from ...streams.log import Log, Shard


class Anchors:
    """For the store's owner, one thread at a time."""

    def __init__(self, path: Path, log: Log) -> None:
        self._path = path
        self._log = log
        try:
            self._noted: dict[str, list[int | None]] = json.loads(path.read_text("utf-8"))
        except (FileNotFoundError, ValueError):
            self._noted = {}

    def holds(self, desk: str) -> bool:
        position, checksum = self._noted.get(desk, (None, None))
        return position is None or self._checksum(desk, position) == checksum

    def note(self, positions: Mapping[str, int]) -> None:
        for desk, position in positions.items():
            self._noted[desk] = [position, self._checksum(desk, position)]
        draft = self._path.with_suffix(".draft")
        try:
            draft.write_text(json.dumps(self._noted), "utf-8")
            draft.replace(self._path)
        except OSError as error:
            raise Unavailable(f"{draft} cannot be written ({error}); check the disk") from error

    def _checksum(self, desk: str, position: int) -> int | None:
        shard: Shard = ("facts", self._log.partition_of(desk))
        end = min(position + 1, self._log.end(shard))
        return next((crc32(fact) for _, _, fact in self._log.scan(shard, position, end)), None)
