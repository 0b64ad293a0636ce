"""The fold sums the model's cost for the day, so that the daily cap outlives a crash.

The day is a real one: money is spent in the present, in a backtest too. An answer's own cost counts
only if no charge came before it, as with a verdict from elsewhere or from format 1.
"""

from decimal import Decimal

from ...schemas.amounts import ZERO, exact
from ...schemas.base import Fact
from ...schemas.decisions import ModelCharge, Opinion
from ...schemas.knowledge import Observation
from ...schemas.social import Reading
from ...schemas.times import DAY
from ..core.state import DeskState
from ..core.step import FoldStep

MAX_CHARGED = 100  # far more than can be in flight; the rest are answers that never came
MAX_DAYS = 32  # A clock that ran ahead leaves days to come, which must not crowd out today.


def on_charge(step: FoldStep, charge: ModelCharge) -> None:
    charged = step.state.charged_answers
    charged.pop(charge.answer, None)
    charged[charge.answer] = None
    if len(charged) > MAX_CHARGED:
        del charged[next(iter(charged))]
    _add(step.state, min(charge.called_at, charge.received or 0), charge.cost_usd)


def on_answer(step: FoldStep, answer: Opinion | Reading) -> None:
    _add_unless_charged(step.state, answer, answer.cost_usd)


def on_observation(step: FoldStep, observation: Observation) -> None:
    if observation.source == "digest":
        cost_usd = exact(max(observation.values.get("cost_usd", 0.0), 0.0))
        _add_unless_charged(step.state, observation, cost_usd)


def _add_unless_charged(state: DeskState, answer: Fact, cost_usd: Decimal) -> None:
    if answer.identity() in state.charged_answers:
        del state.charged_answers[answer.identity()]
    else:
        _add(state, answer.received or 0, cost_usd)


def _add(state: DeskState, time: int, cost_usd: Decimal) -> None:
    spend, day = state.model_spend, time // DAY
    if cost_usd:
        spend[day] = max(spend.get(day, ZERO) + cost_usd, ZERO)
    if len(spend) > MAX_DAYS:
        del spend[min(spend)]
