"""Ties a read model to the log that filled it.

A read model resumes by position. If its log was wiped or restored since, the same positions hold
other facts, and going on would mix two histories in silence. So we record which fact stood at the
last position stored, and look for it again before we resume.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from zlib import crc32

from ...schemas.errors import Unavailable
from ...streams.log import Log, Shard


class FactChecksums:
    """Only the store's owner uses this, on one thread at a time."""

    def __init__(self, path: Path, log: Log) -> None:
        self._path = path
        self._log = log
        try:
            self._recorded: dict[str, list[int | None]] = json.loads(path.read_text("utf-8"))
        except (FileNotFoundError, ValueError):
            self._recorded = {}

    def match_log(self, desk: str) -> bool:
        position, checksum = self._recorded.get(desk, (None, None))
        return position is None or self._checksum(desk, position) == checksum

    def record(self, positions: Mapping[str, int]) -> None:
        for desk, position in positions.items():
            self._recorded[desk] = [position, self._checksum(desk, position)]
        draft = self._path.with_suffix(".draft")
        try:
            draft.write_text(json.dumps(self._recorded), "utf-8")
            draft.replace(self._path)
        except OSError as error:
            raise Unavailable(f"{draft} cannot be written ({error}); check the disk") from error

    def _checksum(self, desk: str, position: int) -> int | None:
        shard: Shard = ("facts", self._log.partition_of(desk))
        end = min(position + 1, self._log.end(shard))
        return next((crc32(fact) for _, _, fact in self._log.scan(shard, position, end)), None)
