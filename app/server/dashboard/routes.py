"""Gives the dashboard its data. These routes change with the page, and are not published."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, Literal, NamedTuple

from fastapi import APIRouter, Depends, Query, Request, Response

from ....analysis.explain import ClaimExplanation, SignalExplanation, explain
from ....schemas.fields import Count
from ....schemas.paging import Paging
from ....schemas.times import HOUR, parse_time, to_iso
from ....sinks.clickhouse.listings import Narrowing
from ....sources.arena import is_simulated
from ....streams.desk import Desk
from ...runtime.calls import Params
from ...runtime.command_lines import program, spelled_flags
from ...runtime.errors import NotFound
from ...runtime.pipeline import Pipeline
from ...settings import place_flags
from ..http.bodies import parse_model, reply
from ..http.dependencies import DeskName, Pipe
from ..http.slow_reads import read
from . import moments, panels
from .coins import with_coins
from .overriding import override_choices
from .posts import Filter, page_view, story_view

if TYPE_CHECKING:
    from ....sinks.clickhouse.store import ClickHouse

router = APIRouter(prefix="/dashboard", include_in_schema=False)


@router.get("/moment")
async def moment(
    request: Request, desk: DeskName, pipeline: Pipe, at: str | None = None, wanted: str = "{}"
) -> Response:
    view = partial(moments.moment, parse_model(wanted.encode(), moments.Wanted))

    def load() -> dict[str, Any]:
        if at is not None:
            return pipeline.view_at(desk, parse_time("at", at), view)
        with pipeline.desks.get(desk) as present:
            return view(present)

    return await _json(request, load)


@router.get("/end")
async def end(request: Request, desk: DeskName, pipeline: Pipe) -> Response:
    """Gives the desk's clock, at which the slider ends."""

    def load() -> dict[str, Any]:
        with pipeline.desks.get(desk) as present:
            return {"time": to_iso(present.state.clock) if present.state.clock else None}

    return await _json(request, load)


@router.get("/start")
async def start(request: Request, desk: DeskName, pipeline: Pipe) -> Response:
    """Finds where the slider begins. A policy that was set on an empty desk has no date."""

    def load() -> dict[str, Any]:
        first = next((fact for fact in pipeline.facts(desk) if fact.time), None)
        if first is None:
            raise NotFound("this desk has no dated fact yet")
        return {"time": to_iso(first.time), "simulated": is_simulated(first)}

    return await _json(request, load)


@router.get("/command")
async def command(desk: DeskName, pipeline: Pipe) -> Response:
    """Gives what a command needs to reach this server's folder, its log and this desk."""
    flags = place_flags(pipeline.settings) | {"--desk": desk}
    return reply({"program": program(), "flags": " ".join(spelled_flags(flags))})


class Trail(NamedTuple):
    """Reads a panel from a desk's audit trail, through the `position` in the request."""

    request: Request
    desk: str
    pipeline: Pipeline
    position: int
    finish: Callable[[dict[str, Any], Desk], dict[str, Any]] = with_coins

    async def panel(
        self,
        gather: Callable[Concatenate["ClickHouse", str, int, Params], dict[str, Any]],
        /,
        *args: Params.args,
        **kwargs: Params.kwargs,
    ) -> Response:
        request, desk, pipeline, position, finish = self

        def load() -> dict[str, Any]:
            found = pipeline.audited(desk).call(gather, desk, position, *args, **kwargs)
            with pipeline.desks.get(desk) as present:
                return finish(found, present)

        return await _json(request, load)


async def _trail(request: Request, desk: DeskName, pipeline: Pipe, position: Count) -> Trail:
    return Trail(request, desk, pipeline, position)


UpTo = Annotated[Trail, Depends(_trail)]


async def _paging(paging: str = "{}") -> Paging:
    return parse_model(paging.encode(), Paging)


Paged = Annotated[Paging, Depends(_paging)]


@router.get("/decisions")
async def decisions(
    trail: UpTo,
    paging: Paged,
    agent: str | None = None,
    only: Literal["refused", "allowed", "overridden"] | None = None,
    through: Count | None = None,
) -> Response:
    return await trail.panel(panels.page, panels.DECISIONS, Narrowing(agent, only, through), paging)


@router.get("/trades")
async def trades(
    trail: UpTo,
    paging: Paged,
    agent: str | None = None,
    only: Literal["real", "shadow"] = "real",
    through: Count | None = None,
) -> Response:
    return await trail.panel(panels.page, panels.TRADES, Narrowing(agent, only, through), paging)


@router.get("/posts")
async def posts(
    trail: UpTo,
    paging: Paged,
    only: Filter | None = None,
    through: Count | None = None,
) -> Response:
    trail = trail._replace(finish=partial(page_view, trail.pipeline.settings))
    return await trail.panel(panels.page, panels.POSTS, Narrowing(None, only, through), paging)


@router.get("/market")
async def market(
    trail: UpTo,
    symbol: Annotated[list[str], Query(min_length=1, max_length=101)],
    until: str,
    agent: str | None = None,
    hours: Annotated[int | None, Query(ge=1, le=87_600)] = None,
) -> Response:
    since = parse_time("until", until) - hours * HOUR if hours else None
    return await trail.panel(panels.market, symbol, agent, since)


@router.get("/instincts")
async def instincts(trail: UpTo, agent: str) -> Response:
    return await trail.panel(panels.instincts, agent)


@router.get("/breakdowns")
async def breakdowns(trail: UpTo, agent: str | None = None, held: str | None = None) -> Response:
    return await trail.panel(panels.breakdowns, agent, held)


@router.get("/explanation")
async def explanation(trail: UpTo, id: str) -> Response:
    request, desk, pipeline, position, _ = trail

    def load() -> dict[str, Any]:
        found = pipeline.audited(desk).call(explain, desk, id, position)
        if found is None:
            raise NotFound(f"desk {desk!r} had no decision, trade or claim {id[:200]!r} then")
        shown = found.model_dump(mode="json")
        with pipeline.desks.get(desk) as present:
            if isinstance(found, ClaimExplanation):
                return story_view(pipeline.settings, shown, present)
            if isinstance(found, SignalExplanation):
                shown["override"] = override_choices(found, present.state)
            return with_coins(shown, present)

    return await _json(request, load)


@router.get("/equity")
async def equity(trail: UpTo, until: str, agent: str | None = None) -> Response:
    request, desk, pipeline, position, _ = trail
    left = await read(request, lambda: pipeline.audited(desk).fold_unvetoed(desk, position))
    if left:
        return reply({"ready": False, "facts_left": left, "currencies": {}})
    return await trail.panel(panels.equity, parse_time("until", until), agent)


async def _json(request: Request, load: Callable[[], object]) -> Response:
    return await read(request, lambda: reply(load()))
