"""Says how each post stands: its verdict, what it waits for, or why it gets none."""

from typing import Any, Literal

from ....processors.core.state import DeskState
from ....processors.social.readings import progress_of
from ....streams.desk import Desk
from ...settings import Settings
from .coins import with_coins

Filter = Literal["true", "false"]


def page_view(settings: Settings, page: dict[str, Any], desk: Desk) -> dict[str, Any]:
    rows = [
        row | {"status": _status(desk.state, row, row["truthful"], settings)}
        for row in page["rows"]
    ]
    return with_coins(page | {"rows": rows}, desk)


def story_view(settings: Settings, story: dict[str, Any], desk: Desk) -> dict[str, Any]:
    """A callout's `status` is that of the claim that it disputes."""
    post, check = story["disputed"] or story["claim"], story["fact_check"]
    status = _status(desk.state, post, check and check["truthful"], settings)
    return with_coins(story | {"status": status}, desk)


def _status(
    state: DeskState, post: dict[str, Any], truthful: bool | None, settings: Settings
) -> str:
    if truthful is not None:
        return "true" if truthful else "false"
    if post["claim"] == "none":
        return progress_of(state, post["id"], has_model=bool(settings.llm_url))
    if post["claim"] in ("call", "callout"):
        return "opinion"
    pending = state.claims.get(post["id"])
    if pending is None:
        return "unchecked"
    return "awaiting_chain" if pending.waits else "checking"
