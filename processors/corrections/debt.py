"""Restating has a budget, so that a flood of late facts costs a few restatements and not one each.

The budget is counted in facts and `received` stamps, so every fold of a log spends it alike.
"""

from ...schemas.base import Fact
from ...schemas.limits import FUTURE_S
from ...schemas.times import SECOND
from ..core.state import DeskState

ALLOWANCE_FACTS = 20_000
_REPAID_FACTS_PER_S = 200
_LONGEST_WAIT_S = 60
_LEAST_COST_FACTS = 50
_IDS_PER_FACT = 20  # loading a state takes time as well


def debt_at(state: DeskState, received: int) -> int:
    amendments = state.amendments
    # A stamp from long before the clock is no time of arrival, and shows no time to have passed.
    is_present = received + FUTURE_S * SECOND >= state.clock
    elapsed = max(received - amendments.debt_at, 0) if is_present else 0
    return max(amendments.debt - elapsed * _REPAID_FACTS_PER_S // SECOND, 0)


def is_affordable(state: DeskState, fact: Fact) -> bool:
    return debt_at(state, fact.received or 0) <= ALLOWANCE_FACTS


def charge(state: DeskState, cause: Fact, refolded: int) -> None:
    received, cost = cause.received or 0, refolded + len(state.ids) // _IDS_PER_FACT
    most = ALLOWANCE_FACTS + _LONGEST_WAIT_S * _REPAID_FACTS_PER_S
    state.amendments.debt = min(debt_at(state, received) + _LEAST_COST_FACTS + cost, most)
    state.amendments.debt_at = received
    state.amendments.refolded += refolded
