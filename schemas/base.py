"""What every event has."""

from hashlib import blake2b
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from .fields import Micros, Name


class Record(BaseModel):
    # Any limit on strings makes pydantic refuse lone surrogates, which Avro cannot write.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, str_min_length=0)


class Fact(Record):
    """Something that the outside world told us. Its desk is the key of its message."""

    kind: ClassVar[str]

    time: Micros
    id: Name | None = None
    received: Micros | None = None

    def content_hash(self) -> str:
        """Tells facts apart by what they say, whatever their id and arrival."""
        said = self.model_dump(exclude={"id", "received"}, exclude_defaults=True)
        return blake2b(ascii((self.kind, _ordered(said))).encode(), digest_size=8).hexdigest()

    def identity(self) -> str:
        """The id by which this fact counts once: its own, or else one from its content."""
        return self.id or f"{self.kind}-{self.content_hash()}"


class Derived(Record):
    """Something that the fold concluded. The fold stamps these six fields as it emits."""

    kind: ClassVar[str]

    desk: str = ""
    seq: int = 0
    position: int = -1
    fold_version: int = 0
    time: Micros = 0
    cause: str = ""


Event = Fact | Derived


def _ordered(value: object) -> object:
    if isinstance(value, dict):
        return [(key, _ordered(value[key])) for key in sorted(value)]
    return [_ordered(item) for item in value] if isinstance(value, list) else value
