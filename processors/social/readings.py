"""A post that the rules could not read waits a while for a model's reading."""

from typing import Literal

from ...schemas.ids import reading_id
from ...schemas.limits import FUTURE_S
from ...schemas.social import Claim, Reading
from ...schemas.times import SECOND
from ..core.state import DeskState
from ..core.step import FoldStep
from ..core.timers import cancel_timer, set_timer
from .records import MAX_UNREAD, MAX_UNREAD_OF_AGENT

Progress = Literal["awaiting_model", "read", "no_claim"]


def on_claim(step: FoldStep, post: Claim) -> None:
    state, policy = step.state, step.state.policy.claims
    if post.claim != "none" or "words" not in (post.doubts or ()) or policy.read == "none":
        return
    if policy.read == "live" and (post.received or 0) - post.time > FUTURE_S * SECOND:
        return
    waiting = sum(each.agent == post.agent for each in state.unread.values())
    if waiting < MAX_UNREAD_OF_AGENT and len(state.unread) < MAX_UNREAD:
        state.unread[step.cause] = post
        set_timer(state, state.clock + policy.read_s * SECOND, "unread", step.cause)


def on_reading(step: FoldStep, reading: Reading) -> None:
    cancel_timer(step.state, "unread", reading.post)
    step.state.unread.pop(reading.post, None)


def on_timeout(step: FoldStep, post_id: str) -> None:
    del step.state.unread[post_id]


def progress_of(state: DeskState, post_id: str, *, has_model: bool) -> Progress:
    """Says how a post stands in which the rules found no claim. Only settings name a model."""
    if reading_id(post_id, 1) in state.ids:
        return "read"
    return "awaiting_model" if has_model and post_id in state.unread else "no_claim"
