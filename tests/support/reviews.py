"""A review, and one consultation about it."""

import json
from decimal import Decimal

from hotstove.advisor.budget import DailyBudget
from hotstove.advisor.consultation import Consultation
from hotstove.advisor.endpoint import Endpoint
from hotstove.advisor.settings import ModelSettings
from hotstove.advisor.verdicts import advise
from hotstove.schemas.decisions import Review, Verdict
from hotstove.schemas.knowledge import Knowledge
from hotstove.schemas.policy import AdvisorPolicy
from hotstove.schemas.times import SECOND, from_iso
from hotstove.sinks.qdrant.brief import Brief

NOON = from_iso("2024-05-01T12:00:00Z")
TOOLS = {
    "get_price": {"price": 100.0},
    "get_sentiment": {"score": -0.25},
    "get_technical": {"rsi": 41.5},
    "get_news": {"headlines": ["Rates held"]},
}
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
    return Endpoint(ModelSettings(llm_url=server.url, llm_model="scripted", **settings))


def verdict_from(
    server, *, review=REVIEW, brief=Brief, budget=None, caps=None, **settings
) -> Verdict:
    # A loaded machine must not turn a test of something else into a timeout.
    caps = AdvisorPolicy(**{"max_time_s": 120, **(caps or {})})
    with endpoint_of(server, **settings) as endpoint:
        return advise(review, Consultation(endpoint, budget or DailyBudget(), caps), brief)
