"""Reads one desk's audit trail as it stood at a position in the log."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple

from ...schemas.base import Event

if TYPE_CHECKING:
    from .store import ClickHouse


class History(NamedTuple):
    """No later fact changes what it gives. With no `position`, it gives all that is stored."""

    audit: "ClickHouse"
    desk: str
    position: int | None

    def events(self, kinds: Collection[str], **filters: Any) -> list[Event]:
        return self.audit.events(self.desk, kinds, position=self.position, **filters)

    def latest(self, kind: str, count: int, **filters: Any) -> list[Any]:
        return self.events([kind], latest=count, **filters)

    def select(self, sql: str, **bound: Any) -> list[dict[str, Any]]:
        """Runs SQL of our own, in which `desk` and `position` are bound too."""
        return self.audit.select(sql, {"desk": self.desk, "position": self.position, **bound})


def first_time(audit: "ClickHouse", desk: str, kind: str, id: str) -> int | None:
    """Returns the time of the fact that holds this id."""
    return next((fact.time for fact in audit.events(desk, [kind], id=[id])), None)
