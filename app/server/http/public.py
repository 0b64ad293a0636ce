"""A spectator may use these routes of a desk, and no others.

They read in the server's child process, so they never hold the desk that checks wait for.
"""

import json
from collections.abc import Callable, Hashable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from ....analysis.explain import ClaimExplanation, explain
from ....schemas import limits
from ....schemas.fields import Name
from ....schemas.paging import Paging
from ....sinks.clickhouse import listings
from ....sinks.clickhouse.listings import Narrowing
from ....sources.arena import is_simulated
from ....streams.desk import Desk
from ...runtime.errors import NotFound
from ...runtime.pipeline import Pipeline
from ..dashboard import panels, posts
from ..dashboard.coins import with_coins
from ..dashboard.leaderboard import leaderboard
from ..disclosure import grounds_of, told_to
from .dependencies import Pipe, WatchedDesk

_LATEST = 2**62  # as a position in the log
_POSTS = panels.Listed(listings.POSTS, 16)
_POINTS = panels.Listed(listings.POINTS, 8)

router = APIRouter(prefix="/public")


class QueryPaging(Paging):
    model_config = {"defer_build": False}  # FastAPI warns at each use of a deferred one.


class AgentPaging(QueryPaging):
    agent: Name | None = None


class PostPaging(AgentPaging):
    only: posts.Filter | None = None


@router.get("/leaderboard")
async def public_leaderboard(
    request: Request, desk: WatchedDesk, pipeline: Pipe, paging: Annotated[QueryPaging, Query()]
) -> Response:
    """Agents by realized P&L, with their reputations."""

    def load() -> dict[str, Any]:
        ranks = pipeline.view_aside(desk, partial(_ranks, paging))
        first = next((fact for fact in pipeline.facts(desk) if fact.time), None)
        return ranks | {"simulated": first is not None and is_simulated(first)}

    return await _shared(request, paging, load)


@router.get("/posts")
async def public_posts(
    request: Request, desk: WatchedDesk, pipeline: Pipe, paging: Annotated[PostPaging, Query()]
) -> Response:
    """What agents have said, the latest first, each with its verdict or what it waits for."""

    def load() -> dict[str, Any]:
        page = _page(pipeline, desk, _POSTS, Narrowing(paging.agent, paging.only), paging)
        return pipeline.view_aside(desk, partial(posts.page_view, pipeline.settings, page))

    return await _shared(request, paging, load)


@router.get("/post")
async def public_post(
    request: Request,
    desk: WatchedDesk,
    pipeline: Pipe,
    id: Annotated[str, Query(min_length=1, max_length=limits.NAME_CHARS)],
) -> Response:
    """One post with its fact check, its callouts and the points that followed."""

    def load() -> dict[str, Any]:
        found = pipeline.audited(desk).call(explain, desk, id)
        if not isinstance(found, ClaimExplanation):
            raise NotFound(f"desk {desk!r} has no post with this id; `/public/posts` lists them")
        story = told_to(None, found).model_dump(mode="json")
        return pipeline.view_aside(desk, partial(posts.story_view, pipeline.settings, story))

    return await _shared(request, id, load)


@router.get("/reputation")
async def public_reputation(
    request: Request, desk: WatchedDesk, pipeline: Pipe, paging: Annotated[AgentPaging, Query()]
) -> Response:
    """Reputation points that were given or have expired, the latest first."""

    def load() -> dict[str, Any]:
        page = _page(pipeline, desk, _POINTS, Narrowing(paging.agent), paging)
        for row in page["rows"]:
            row |= grounds_of(row["rule"], row["detail"], row["evidence"], is_own=False)
        return pipeline.view_aside(desk, partial(with_coins, page))

    return await _shared(request, paging, load)


def _ranks(paging: Paging, desk: Desk) -> dict[str, Any]:
    return with_coins(leaderboard(desk.state, paging, is_public=True), desk)


def _page(
    pipeline: Pipeline, desk: str, listed: panels.Listed, narrow: Narrowing, paging: Paging
) -> dict[str, Any]:
    return pipeline.audited(desk).call(panels.page, desk, _LATEST, listed, narrow, paging)


async def _shared(request: Request, asked: Hashable, load: Callable[[], object]) -> Response:
    question = request.scope["path"], asked
    answer = await request.app.state.audience.answer(question, lambda: json.dumps(load()))
    return Response(answer, media_type="application/json")
