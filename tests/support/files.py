"""Writes a small file and reads it as `ingest` does."""

from typing import NamedTuple

import pytest

from hotstove.schemas.clock import now
from hotstove.schemas.errors import BadInput
from hotstove.schemas.times import HOUR, to_iso
from hotstove.sources.files.options import Options
from hotstove.sources.files.staging import stage_files
from hotstove.sources.files.summary import FileSummary
from support.desk import Desk


def unstamped(facts):
    """Takes from each fact the time at which it was read."""
    lately = now() - HOUR
    return [
        fact.model_copy(update={"received": None}) if (fact.received or 0) > lately else fact
        for fact in facts
    ]


class Read(NamedTuple):
    facts: list
    file: FileSummary
    warnings: str

    @property
    def times(self):
        return [to_iso(fact.time) for fact in self.facts]


class Folder:
    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def read(self, content, name="BTCUSDT.csv", **options):
        with stage_files([self.write(name, content)], Options(**options)) as staged:
            return Read(unstamped(staged), staged.files[0], "\n".join(staged.warnings))

    def refusal(self, content, name="BTCUSDT.csv", **options):
        with pytest.raises(BadInput) as refused:
            self.read(content, name, **options)
        assert name in str(refused.value)
        return str(refused.value)


def booked(facts):
    """Gives the desk that has folded these facts, none of which it may reject."""
    desk = Desk()
    for fact in facts:
        desk.now = fact.time
        desk.given(fact.kind, **fact.model_dump(exclude={"received"}))
    assert not desk.all("rejected")
    return desk
