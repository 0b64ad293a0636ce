"""What a partition's derived topic holds so far, so that a runner writes only what is missing."""

from collections.abc import Iterable
from zlib import crc32

from ..processors.fold import FOLD_VERSION
from ..schemas import codec
from ..schemas.errors import HotstoveError
from .checkpoints import Head, Manifest
from .log import Log, Partition, Record, Shard


class Output:
    """`heads` is exact for the records before `end`, whoever wrote them."""

    def __init__(self, log: Log, partition: Partition, manifest: Manifest) -> None:
        self._log = log
        self._shard: Shard = ("derived", partition)
        self.heads = dict(manifest.heads)
        self.end = manifest.derived_end
        self._read_on()

    def seq(self, desk: str) -> int:
        head = self.heads.get(desk)
        return head.seq if head and head.fold_version == FOLD_VERSION else 0

    def require_our_version(self, rebuild: bool) -> None:
        for desk, head in self.heads.items():
            if head.fold_version > FOLD_VERSION or (
                head.fold_version < FOLD_VERSION and not rebuild
            ):
                raise other_version(desk, head.fold_version)
            if head.fold_version < FOLD_VERSION:
                self.heads[desk] = Head(FOLD_VERSION, 0, 0, self.end)

    def write(self, events: Iterable[tuple[str, int, bytes]]) -> None:
        """Takes (desk, seq, payload) in order, and returns once the log holds them all."""
        missing = []
        for desk, seq, payload in events:
            head = self.heads.get(desk)
            if head is None or seq > head.seq:
                missing.append((desk, seq, payload))
            elif seq == head.seq and crc32(payload) != head.crc:
                raise HotstoveError(
                    f"event {seq} of desk {desk!r} folds differently from the one in the log, so "
                    "it cannot be continued; `hotstove replay --verify` names the first difference"
                )
        if not missing:
            return
        offsets = self._log.write(self._shard, [(desk, payload) for desk, _, payload in missing])
        if offsets[-1] + 1 - self.end != len(missing):  # somebody else has written here too
            self._read_on()
            self.require_our_version(rebuild=False)
            return
        for desk, (seq, payload) in {
            desk: (seq, payload) for desk, seq, payload in missing
        }.items():
            first_offset = self.heads[desk].first_offset if desk in self.heads else self.end
            self.heads[desk] = Head(FOLD_VERSION, seq, crc32(payload), first_offset)
        self.end = offsets[-1] + 1

    def _read_on(self) -> None:
        for page in self._log.pages(self._shard, self.end):
            for record in page.records:
                self._note(record)
            self.end = page.end

    def _note(self, record: Record) -> None:
        offset, desk, payload = record
        try:
            seq, _, version = codec.stamp_of(payload)
        except codec.Undecodable:
            return
        head = self.heads.get(desk) or Head(0, 0, 0, offset)
        follows = version == head.fold_version and seq == head.seq + 1
        if follows or (version > head.fold_version and seq == 1):
            first_offset = offset if seq == 1 else head.first_offset
            self.heads[desk] = Head(version, seq, crc32(payload), first_offset)


def other_version(desk: str, found: int) -> HotstoveError:
    remedy = (
        "upgrade hotstove"
        if found > FOLD_VERSION
        else "stop the workers and run `hotstove replay --rebuild`, which keeps the old events"
    )
    return HotstoveError(
        f"desk {desk!r} was folded by version {found} of the rules and this is version "
        f"{FOLD_VERSION}; {remedy}"
    )
