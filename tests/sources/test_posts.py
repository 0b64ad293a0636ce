from decimal import Decimal

import pytest

from hotstove.schemas.errors import BadInput
from hotstove.sources.posts import to_facts


def post(text, **more):
    return {"kind": "post", "time": "2024-03-14T12:00Z", "agent": "ann", "text": text, **more}


def claims(text, **more):
    return [(c.claim, c.symbol, c.about, c.quantity) for c in to_facts(post(text, **more))]


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("I bought 2 BTC", ("bought", "BTC", None, 2)),
        ("🚀 just bought 1.5k $wif at the low!", ("bought", "WIF", None, 1500)),
        ("We\u2019ve sold 1,200.5 ETH/USDT.", ("sold", "ETH/USDT", None, Decimal("1200.5"))),
        ("Bought $500 of SOL", ("bought", "SOL", None, None)),
        ("Sold 50% of my PEPE today", ("sold", "PEPE", None, None)),
        ("bought 1,5 eth", ("bought", "ETH", None, None)),
        ("I'm still holding 10 SOL", ("holds", "SOL", None, 10)),
        ("I hold 3 BTCUSDT", ("holds", "BTC/USDT", None, 3)),
        ("@bob just dumped his $MOON", ("dumped", "MOON", "bob", None)),
        ("Calling $MOON here", ("call", "MOON", None, None)),
        ("Just bought 100 $WIF, no regrets", ("bought", "WIF", None, 100)),
        ("I bought 2 BTC and I think it will moon", ("bought", "BTC", None, 2)),
        ("Guys I bought 2BTC lol", ("bought", "BTC", None, 2)),
        ("This morning I grabbed .5 bitcoin", ("bought", "BTC", None, Decimal("0.5"))),
        ("Bought 2B $PEPE", ("bought", "PEPE", None, 2 * 10**9)),
        ("I own 1 million $PEPE", ("holds", "PEPE", None, 10**6)),
        ("Sold half my #SOL", ("sold", "SOL", None, None)),
        ("I bought about 2 BTC", ("bought", "BTC", None, None)),
        ("I bought 500 USDT of ETH", ("bought", "ETH", None, None)),
        ("gm @bob dumped $MOON", ("dumped", "MOON", "bob", None)),
        ("Will it run? I bought BTC.", ("bought", "BTC", None, None)),
    ],
)
def test_a_plain_statement_is_a_claim(text, claim):
    assert claims(text) == [claim]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "gm everyone",
        "Bought BTC?",
        "I never sold BTC",
        "I haven't sold my ETH",
        "I will buy 2 BTC",
        "Going to buy $WIF",
        "If I bought BTC I'd be rich",
        "I almost sold SOL",
        "I bought BTC in 2017",
        "I bought ETH last week",
        "I bought 5 BTC. jk",
        'He wrote "I bought BTC"',
        "I bought the dip",
        "I BOUGHT NOTHING",
        "I bought 2 pizzas",
        "I bought BTC puts",
        "Whales dumped ETH",
        "My friend woke up and sold BTC",
        "Hold BTC",
        "I buy BTC on dips",
        "@bob hold $MOON",
        "I hold 0 BTC",
        "I bought 2 BTC\uff1f",
        "Bought 2 BTC, did you",
        "I bought 2 BTC... not",
        "I sold 2 BTC, oh wait no I didn't",
        "I don't think so, I bought BTC",
        "I bought BTC, or I would have",
        "> I bought 2 BTC",
        "Plan:\nbuy BTC",
        "He went all in. Bought 500 BTC.",
        "Holding SOL at these prices is crazy",
        "Sold ETH earlier this week",
        "I bought BTC on 3 Jan",
        "I have bought BTC before",
        "I bought 2 BTC on testnet",
    ],
)
def test_anything_else_is_kept_and_claims_nothing(text):
    (kept,) = to_facts(post(text))
    assert (kept.claim, kept.text) == ("none", text)


def test_a_clause_keeps_the_subject_of_the_one_before():
    assert claims("@bob sold BTC and bought ETH, but I hold SOL") == [
        ("sold", "BTC", "bob", None),
        ("bought", "ETH", "bob", None),
        ("holds", "SOL", None, None),
    ]


def test_the_posts_own_fields_settle_a_pair_and_a_bare_name():
    assert claims("bob sold moon", symbol="MOON/SOL", about="bob") == [
        ("sold", "MOON/SOL", "bob", None)
    ]


def test_a_reply_that_disputes_its_target_is_a_callout():
    assert claims("That is a lie.", target="p1")[0][0] == "callout"
    assert claims("That is not a lie.", target="p1")[0][0] == "none"
    assert claims("That is a lie.")[0][0] == "none"


@pytest.mark.parametrize("post_id", ["p1", "p" * 128])
def test_the_first_claim_keeps_the_id_and_a_retry_gives_the_same_ids(post_id):
    given = post("I sold BTC. I bought ETH. I sold BTC!", id=post_id)
    first, second = to_facts(given)
    assert first.id == post_id != second.id
    assert to_facts(given) == [first, second]


def test_a_claim_with_only_text_is_a_post_and_a_stated_one_is_taken_as_it_is():
    assert claims("I sold BTC", kind="claim") == [("sold", "BTC", None, None)]
    assert claims("I sold BTC", kind="claim", claim="holds", symbol="ETH")[0][:2] == (
        "holds",
        "ETH",
    )


@pytest.mark.parametrize("bad", [{"text": None}, {"agent": ""}, {"symbol": 7}, {"txet": "x"}])
def test_a_bad_post_is_refused(bad):
    with pytest.raises(BadInput):
        to_facts({**post("I sold BTC"), **bad})
