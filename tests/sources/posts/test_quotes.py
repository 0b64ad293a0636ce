"""What a model reads counts only as far as its quote bears it out."""

import pytest

from hotstove.schemas.social import Claim, QuotedClaim, Reading
from hotstove.sources.posts.quotes import claims_of


def read(text, *claims):
    post = Claim(time=5, id="p", agent="ann", claim="none", text=text)
    said = [QuotedClaim(**{"quote": text, "claim": "bought", "coin": "BTC", **c}) for c in claims]
    return claims_of(post, Reading(time=5, post="p", agent="ann", model="m", claims=said))


@pytest.mark.parametrize(
    ("text", "said", "expected"),
    [
        ("Hoy compré 2 BTC. Vamos", {"quote": "compré 2 BTC", "amount": 2}, ("BTC", 2, None, None)),
        ("今天买了2个BTC", {"amount": 2}, ("BTC", 2, 2, None)),
        ("Compré $1.5k de Bitcoin", {"coin": "Bitcoin", "amount": 1500}, ("BTC", None, 1500, None)),
        ("Adopted BTC at 60k", {"amount": 60_000}, ("BTC", None, None, None)),
        ("@Bob compró $wif", {"coin": "WIF", "about": "bob"}, ("WIF", None, None, "Bob")),
        ("Compré BTC", {"about": "ann"}, ("BTC", None, None, None)),
    ],
)
def test_a_claim_has_the_posts_author_and_time_and_the_quotes_words(text, said, expected):
    [claim] = read(text, said, said)
    assert (claim.symbol, claim.quantity, claim.money, claim.about) == expected
    assert (claim.agent, claim.time, claim.post) == ("ann", 5, "p")
    assert claim.text == said.get("quote", text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Compré BTC", {"quote": "I bought BTC"}),
        ("Compré BTC", {"quote": ""}),
        ("Compré BTC", {"quote": "Compré"}),
        ("Compré BTC", {"coin": "ETH"}),
        ("Compré BTC", {"coin": "Compré"}),
        ("Compré 2 BTC", {"amount": 20}),
        ("Compré 12 BTC", {"quote": "2 BTC", "amount": 2}),
        ("Compré WBTC", {"quote": "BTC"}),
        ("Compré BTC", {"about": "bob"}),
        ("@bob compró BTC", {}),
        ("@bob compró BTC", {"quote": "compró BTC"}),
        ("Vamos ETH. If I bought BTC I'd be rich", {"quote": "I bought BTC"}),
        ('ETH fan. Seen on a mug: "I bought BTC"', {"quote": "I bought BTC"}),
        ("Compré BTC. Those were the days", {"quote": "Compré BTC"}),
        ("ETH. ¿Compré BTC?", {"quote": "Compré BTC"}),
    ],
)
def test_what_the_quote_does_not_bear_out_is_no_claim(text, said):
    assert read(text, said) == []
