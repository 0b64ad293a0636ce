"""Sets a desk up for a bot. It never changes what the owner has chosen, or another bot's rules."""

from hashlib import sha256
from typing import Any

from ...processors.core.state import DeskState
from ...schemas import ids
from ...schemas.agents import Agent
from ...schemas.amounts import plain
from ...schemas.errors import BadInput
from ...schemas.policy import Policy, PolicyChange
from ...schemas.presets import STARTING_RULES, starting_limits
from ...schemas.symbols import normal_asset
from .pipeline import Pipeline, present_of

_SETTINGS = ("goal", "size", "tilt", "regret", "symbols")  # which an `agent` fact replaces
_IN_MONEY = ("limits.max_order", "limits.max_position")


def set_up(pipeline: Pipeline, desk: str, stated: Agent) -> bool:
    """States the agent's cash and its policy, unless that has been done, and says if it did."""
    name = stated.agent
    marker = f"init-{sha256(name.encode()).hexdigest()[:16]}"
    with pipeline.desks.get(desk) as view:
        state, time = view.state, present_of(view)
        known = state.agents.get(name)
        if known and known.strategy:
            raise BadInput(
                f"{name!r} is a paper agent on desk {desk!r}; give your bot another name"
            )
        if known and marker in state.ids:
            currency = known.account.currency
            if (known.cash, currency) != (stated.cash, normal_asset(stated.currency or "")):
                raise BadInput(
                    f"{name!r} is set up already, with {plain(known.cash)} {currency}; give those "
                    "again for a new token, or report a `transfer` fact to change its cash"
                )
            return False
        kept = {setting: getattr(known, setting) for setting in _SETTINGS} if known else {}
        agent = stated.model_copy(update={"time": time, **kept})
        whose = name if state.agents.keys() - {name} else None
        keys = _open_keys(state, whose, starting_limits(stated.cash) | STARTING_RULES)
        # The cash comes first, so that no limit is tripped by the default amount.
        facts = [
            agent.model_copy(update={"id": ids.numbered_id(agent, view.facts)}),
            PolicyChange(time=time, id=marker, set=keys, agent=whose),
        ]
        for rejection in pipeline.submit(desk, facts).rejections:
            raise BadInput(f"the desk rejected the {rejection.fact_kind}: {rejection.message}")
    pipeline.catch_up(desk)
    return True


def _open_keys(state: DeskState, agent: str | None, wanted: dict[str, Any]) -> dict[str, Any]:
    """Keeps the keys that nobody has set. A small account also tightens a larger one's amounts."""
    defaults, desk = Policy().flat(), state.policy.flat()
    own = state.agents[agent].own_policy if agent and agent in state.agents else {}

    def is_open(key: str) -> bool:
        if desk[key] == defaults[key]:
            return True
        return bool(agent) and key in _IN_MONEY and float(wanted[key]) < float(desk[key])

    return {key: value for key, value in wanted.items() if key not in own and is_open(key)}
