"""A review, and one consultation about it."""

import json
from decimal import Decimal

from hotstove.advisor.budget import DailyBudget
from hotstove.advisor.desk import DeskAdvisor
from hotstove.advisor.endpoint import Endpoint
from hotstove.advisor.settings import ModelSettings
from hotstove.advisor.tools import Toolbox
from hotstove.schemas.clock import now
from hotstove.schemas.decisions import Review, Verdict
from hotstove.schemas.knowledge import Knowledge
from hotstove.schemas.times import SECOND, from_iso
from hotstove.sinks.qdrant.brief import Brief
from support.desk import Desk

NOON = from_iso("2024-05-01T12:00:00Z")
TOOLS = {
    "get_price": {"price": 100.0},
    "get_sentiment": {"score": -0.25},
    "get_technical": {"rsi": 41.5},
    "get_news": {"headlines": ["Rates held"]},
}
# A scripted call uses 1,000 tokens in and 100 out: 11 cents, of at most 17 cents.
PRICED = {"llm_input_price": 10, "llm_output_price": 1000, "llm_max_tokens": 110}
REVIEW = Review(
    time=NOON,
    signal="s1",
    agent="alice",
    symbol="BTC/USDT",
    side="buy",
    size=Decimal(500),
    price=100.0,
    intent="entry",
    chain=None,
    text="a dip",
    required_confidence=70,
    deadline=NOON + 45 * SECOND,
    context="You are alice.",
    tools={name: json.dumps(answer) for name, answer in TOOLS.items()},
)


def chunk(source, text, known_at=NOON, tags=()) -> Knowledge:
    return Knowledge(
        action="write",
        source=source,
        key=text[:20],
        text=text,
        category=None,
        tags=list(tags),
        values={},
        confidence=50,
        pinned=False,
        known_at=known_at,
        expires_at=None,
    )


def endpoint_of(server, **settings) -> Endpoint:
    return Endpoint(ModelSettings(**{"llm_url": server.url, "llm_model": "scripted", **settings}))


def budget_of(desk: Desk) -> DailyBudget:
    def record(charge):
        desk.given(charge.kind, **dict(charge) | {"received": now()})

    return DailyBudget(lambda day: desk.fold.state.model_spend.get(day, 0), record)


def advisor_of(endpoint, desk=None, toolbox=None, **caps) -> DeskAdvisor:
    desk = desk or Desk()
    # A loaded machine must not turn a test of something else into a timeout.
    desk.policy(**{f"advisor.{key}": cap for key, cap in {"max_time_s": 120, **caps}.items()})
    advisor = DeskAdvisor("test", endpoint, toolbox or Toolbox({}), budget_of(desk))
    advisor.follow(desk.fold.state)
    return advisor


def verdict_from(
    server, *, review=REVIEW, brief=Brief, desk=None, toolbox=None, caps=None, **settings
) -> Verdict:
    with endpoint_of(server, **settings) as endpoint:
        return advisor_of(endpoint, desk, toolbox, **caps or {}).verdict(review, brief)
