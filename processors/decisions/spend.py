"""The fold sums the model's cost for the day, so that the daily cap outlives a restart.

The day is that on which a fact was received: money is spent in the present, in a backtest too.
"""

from decimal import Decimal

from ...schemas.amounts import ZERO, exact
from ...schemas.base import Fact
from ...schemas.decisions import Verdict
from ...schemas.knowledge import Observation
from ...schemas.social import Reading
from ...schemas.times import DAY
from ..core.step import FoldStep


def _add(step: FoldStep, fact: Fact, cost_usd: Decimal) -> None:
    day, spent = step.state.model_spend
    today = (fact.received or 0) // DAY
    if today >= day:
        step.state.model_spend = (today, cost_usd + (spent if today == day else ZERO))


def on_verdict(step: FoldStep, verdict: Verdict) -> None:
    _add(step, verdict, verdict.cost_usd)


def on_reading(step: FoldStep, reading: Reading) -> None:
    _add(step, reading, reading.cost_usd)


def on_observation(step: FoldStep, observation: Observation) -> None:
    if observation.source == "digest":
        _add(step, observation, exact(max(observation.values.get("cost_usd", 0.0), 0.0)))
