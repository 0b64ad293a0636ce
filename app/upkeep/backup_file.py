"""A backup is a ZIP file with a manifest and the facts, which every later version must read.

Nothing is ever unpacked under a name that the file gives, so it can reach no path.
"""

import json
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import fastavro
from pydantic import ValidationError

from ...processors.fold import FOLD_VERSION
from ...schemas.base import Record
from ...schemas.errors import BadInput, Unavailable
from ...schemas.fields import Micros
from ...schemas.jsonl import describe
from ...schemas.kinds import MODELS
from ...streams.log import is_desk_name
from ..runtime.files import sync_folder
from ..server.tokens import StoredTokens

FORMAT = 1

DeskFact = tuple[str, bytes]  # a desk's name, and a message as the log holds it

_MANIFEST, _FACTS = "manifest.json", "facts.avro"
_MANIFEST_BYTES = 64 * 2**20
_SCHEMA = {
    "type": "record",
    "name": "hotstove.BackedUpFact",
    "fields": [{"name": "desk", "type": "string"}, {"name": "message", "type": "bytes"}],
}
_HEADS = {b"\0" + number.to_bytes(4): number for number in MODELS}
# Which of these a damaged file raises depends on the byte that is wrong.
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)


class Manifest(Record):
    """`desks` counts each one's facts. A reader must know `fold_version` and `schema_ids`."""

    format: int
    taken: Micros
    fold_version: int
    schema_ids: list[int]
    desks: dict[str, int]
    tokens: StoredTokens


def write_backup(
    path: Path, facts: Iterable[DeskFact], tokens: StoredTokens, taken: int
) -> Manifest:
    """The file appears whole or not at all, and only its owner may read it."""
    desks, schema_ids = Counter[str](), set[int | None]()

    def records() -> Iterator[dict[str, Any]]:
        for desk, message in facts:
            desks[desk] += 1
            schema_ids.add(_HEADS.get(message[:5]))
            yield {"desk": desk, "message": message}

    try:
        with TemporaryDirectory(dir=path.parent, prefix=".hotstove-") as scratch:
            draft = Path(scratch, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                    with archive.open(_FACTS, "w", force_zip64=True) as member:
                        fastavro.writer(member, _SCHEMA, records())
                    manifest = Manifest(
                        format=FORMAT,
                        taken=taken,
                        fold_version=FOLD_VERSION,
                        schema_ids=sorted(filter(None, schema_ids)),
                        desks=desks,
                        tokens=tokens,
                    )
                    archive.writestr(_MANIFEST, manifest.model_dump_json())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise Unavailable(
            f"{path} cannot be written ({error.strerror}); check its folder and the disk"
        ) from None
    return manifest


class Backup:
    """Making one reads the whole file, and raises `BadInput` unless it is sound."""

    def __init__(self, path: Path, archive: ZipFile) -> None:
        self._path, self._archive = path, archive
        with _refusing_damage(path):
            self.manifest = self._manifest()
            if sorted(archive.namelist()) != [_FACTS, _MANIFEST]:
                raise ValueError(f"it holds other files than {_MANIFEST} and {_FACTS}")
            if archive.testzip() is not None:
                raise ValueError("its checksum is wrong")
            if Counter(desk for desk, _ in self.facts()) != self.manifest.desks:
                raise ValueError("it does not hold the facts that its manifest counts")
            if not all(map(is_desk_name, self.manifest.desks)):
                raise ValueError("a desk's name is not valid")

    def facts(self) -> Iterator[DeskFact]:
        with self._archive.open(_FACTS) as member:
            records: Iterator[Any] = fastavro.reader(member)
            yield from ((record["desk"], record["message"]) for record in records)

    def _manifest(self) -> Manifest:
        with self._archive.open(_MANIFEST) as member:
            written = json.loads(member.read(_MANIFEST_BYTES))
        later = BadInput(f"{self._path} was written by a newer hotstove; upgrade this one")
        match written:
            case {"format": int(number)} if number > FORMAT:
                raise later
            case {"fold_version": int(number)} if number > FOLD_VERSION:
                raise later
        try:
            manifest = Manifest.model_validate(written)
        except ValidationError as error:
            raise ValueError(f"its manifest's {describe(error)}") from None
        if not MODELS.keys() >= set(manifest.schema_ids):
            raise later
        return manifest


@contextmanager
def open_backup(path: Path) -> Iterator[Backup]:
    if not path.is_file():
        raise BadInput(f"{path} is no file; give the path of a backup")
    with path.open("rb") as file:
        with _refusing_damage(path):
            archive = ZipFile(file)
        yield Backup(path, archive)


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except _DAMAGE as error:
        raise BadInput(
            f"{path} is cut short, damaged, or no backup of hotstove's ({str(error)[:200]}); "
            "nothing was changed, so try another copy"
        ) from None
