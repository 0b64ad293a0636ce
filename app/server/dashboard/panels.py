"""The data of each panel, as the desk stood at one moment."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest
from typing import TYPE_CHECKING, Any, NamedTuple

from ....processors.views.desk import desk_view, live_chunks
from ....schemas.base import Event
from ....schemas.knowledge import Knowledge
from ....schemas.times import to_iso
from ....streams.desk import Desk

if TYPE_CHECKING:
    from ....sinks.clickhouse.store import ClickHouse

_ROWS = 100
_MARKS = 200
_INSTINCT_CHANGES = 1000
_SOURCES = 50
_CHUNKS_PER_SOURCE = 20
_OUR_OWN = ("ai_learning", "gate", "seed")


class History(NamedTuple):
    """A desk's audit trail, through the event `seq` and the facts dated by `until`."""

    audit: "ClickHouse"
    desk: str
    seq: int
    until: int

    def latest(self, kind: str, count: int, **filters: Any) -> list[Any]:
        return self.audit.events(
            self.desk, [kind], until=self.until, up_to_seq=self.seq, latest=count, **filters
        )


def _shown(events: Iterable[Event], fields: str) -> list[dict[str, Any]]:
    return [event.model_dump(mode="json", include=set(fields.split())) for event in events]


def moment(desk: Desk) -> dict[str, Any]:
    state = desk.fold.state
    chunks = live_chunks(state)
    return {
        "facts": desk.facts,
        "seq": state.seq,
        "state": desk_view(state),
        "knowledge": {
            "count": len(chunks),
            "chunks": _shown(
                _newest_of_each_source(chunks), "source text confidence pinned known_at expires_at"
            ),
        },
    }


def _newest_of_each_source(chunks: list[Knowledge]) -> list[Knowledge]:
    """News of the outside world comes first, and no busy source crowds out the others."""
    by_source = defaultdict(list)
    for chunk in chunks:
        by_source[chunk.source].append(chunk)
    sources = sorted(by_source, key=lambda source: (source in _OUR_OWN, source))[:_SOURCES]
    return [
        chunk
        for source in sources
        for chunk in nlargest(_CHUNKS_PER_SOURCE, by_source[source], key=lambda chunk: chunk.seq)
    ]


def decisions(history: History, agent: str | None, refused: bool) -> list[dict[str, Any]]:
    found = history.latest("decision", _ROWS, agent=agent, allowed=False if refused else None)
    fields = "seq time signal agent symbol side price allowed advisory reason refused_by summary"
    return _shown(found[::-1], fields)


def market(history: History, symbol: str, since: int | None) -> dict[str, Any]:
    """`marked_since` is set when there were too many marks: it is the time of the oldest shown."""
    candles = history.audit.prices(history.desk, symbol, since=since, until=history.until)
    fills = history.latest("fill", _MARKS, symbol=symbol, since=since)
    refusals = history.latest("decision", _MARKS, symbol=symbol, since=since, allowed=False)
    cut = max((marks[0].time for marks in (fills, refusals) if len(marks) == _MARKS), default=0)
    refusals = [each for each in refusals if each.time >= cut and each.price is not None]
    return {
        "symbol": symbol,
        "prices": [(to_iso(candle.time), candle.close) for candle in candles],
        "fills": _shown([f for f in fills if f.time >= cut], "id time agent side quantity price"),
        "refusals": _shown(refusals, "signal time agent price reason summary"),
        "marked_since": to_iso(cut) if cut else None,
    }


def agent(history: History, name: str) -> dict[str, Any]:
    instincts = history.latest("instinct", _INSTINCT_CHANGES, agent=name)
    states = history.latest("agent_state", 1, agent=name)
    return {
        "instincts": _shown(instincts, "time name score"),
        "states": _shown(states, "time why"),
    }


def posts(history: History) -> list[dict[str, Any]]:
    claims = history.latest("claim", _ROWS)
    ids = [claim.id for claim in claims]
    checks = history.latest("fact_check", _ROWS, claim=ids) if ids else []
    truthful = {check.claim: check.truthful for check in checks}
    shown = _shown(claims[::-1], "id time agent claim symbol text")
    return [{**post, "truthful": truthful.get(post["id"])} for post in shown]
