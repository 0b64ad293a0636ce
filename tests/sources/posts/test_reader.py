import random
import sys
from decimal import Decimal
from pathlib import Path
from runpy import run_path

import pytest

from hotstove.schemas import ids
from hotstove.schemas.errors import BadInput
from hotstove.schemas.jsonl import to_fact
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
        "Sold my BMW",
        "hey @bob just bought 2 BTC",
        "Look at @bob, bought 2 BTC at the top",
        "@bob woke up, bought 2 BTC",
        "Sure, I own all the BTC there is",
        "Went long EUR/USD at 1.0840",
        "The largest HYPE holder just trimmed his stack",
        "My SOL bag is gone",
        "Who is this whale? Bought 500 BTC",
        "Buy filled: 500 BTC. This whale is back",
        "Congrats @bob, bought BTC at the bottom",
        "@bob your bot broke, sold 5 ETH",
        "Deployed to Arbitrum today",
        "Things I didn't do today: bought ETH",
        "Ask @bob. They dumped $WIF on us",
        "Still sad about my SOL trade",
        "Bridged 5 ETH into my portfolio",
        "Swept my ETH to a new wallet",
        "Used the wrong button trying to buy ETH",
        "Bought two books: Bitcoin and Ethereum",
        "Solana phone came, sold it",
        "Replaced ETH with SOL in the docs",
        "Dropped an ETH scalp in the discord",
        "The mystery buyer strikes again: bought 500 BTC",
        "Skipped a long on ETH at support",
        "Holding USDT for now",
        "A whale bought 500 BTC",
        "Saylor did it again. Bought 5,000 BTC.",
        "MicroStrategy update: bought 3,000 BTC",
        "Bro bought $WIF at the top",
        "Bought ETH, he says",
        "I bought BTC when I was 19",
        "I rarely hold DOGE",
        "I'm sold on Solana",
        "I have 3 ETH wallets",
        "Keeping BTC on my radar",
        "Holding BTC through a bear market builds character",
        "BTC tested support. Still holding.",
        "ETH opened at 3,100 and closed at 3,050",
        "Bitcoin bought at 20k is up 3x",
        "BTC long closed by a whale at 70k",
        "Sold! The Bitcoin painting went to a collector",
        "Moved my ETH to Arbitrum",
        "Switched from Ethereum to Solana for my dapp",
        "Put my faith in Bitcoin",
        "I'm out of ETH for gas",
        "Got some SOL from the faucet",
        "Accumulated 3 ETH in staking rewards",
        "Yeah I've got some $AERO, about 5% of the book.",
        "Buy and sell orders for ATOM will resume at 14:00.",
        "Took a long look at ETH",
        "My ETH buy never filled",
        "LONG BTC entry 60k, TP 65k, SL 58k",
        "BUY BTC 60000-60500 TP 62000",
        "BTC buy signal confirmed on the daily",
        "Took BTC off my screen",
        "You sold BTC at 16k, admit it",
        "Order placed: buy 5 SOL at 120",
        "The BTC sell orders got filled fast",
        "I bought 2 BTC. " + "x" * 4000,
    ],
)
def test_anything_else_is_kept_and_claims_nothing(text):
    (kept,) = to_facts(post(text))
    assert (kept.claim, kept.text) == ("none", text)


@pytest.mark.parametrize(
    "text",
    [
        "Reminder: I bought SOL at $8",
        "Just a reminder, I bought SOL at $8",
        "Reminder: I bought SOL at just $8",
        "Reminder: order filled, BUY 2 SOL",
        "People forget I bought SOL at $8",
        "Still can't believe I sold my SOL at $20",
        "I bought SOL at $8. Those were the days.",
        "I bought SOL at $8. That was three years ago.",
        "I bought SOL at $8, look at it now",
        "I bought SOL at the FTX bottom",
        "I sold ETH in '21",
    ],
)
def test_a_trade_that_is_recalled_is_no_claim(text):
    assert claims(text) == [("none", None, None, None)]


def spelled(claim):
    money = claim.money and f"{claim.money:f}:{claim.currency or ''}"
    parts = (claim.about, claim.claim, claim.direction, claim.quantity, money, claim.symbol)
    return " ".join(f"{part:f}" if type(part) is Decimal else part for part in parts if part)


MINT = "EKpQGSJtjMFqKZ9KQanSqYXRcF8fBopzLHYxdM65zcjm"
READ_AS = {
    "I just bought a little ETH": "bought ETH",
    "Bought a ton of SOL today": "bought SOL",
    "Bought the dip on ETH": "bought ETH",
    "Bought into $WIF early": "bought WIF",
    "Bought back into SOL": "bought SOL",
    "Bought 2 BTC an hour ago": "bought 2 BTC",
    "Bought 10 SOL when it dipped to 140": "bought 10 SOL",
    "BTC looks strong so I bought 2 BTC": "bought 2 BTC",
    "Not financial advice, but I bought 2 BTC": "bought 2 BTC",
    "LFG just bought 1000 DOGE": "bought 1000 DOGE",
    "Just market bought 2 BTC": "bought 2 BTC",
    "Just bought Cardano": "bought ADA",
    "bought 100 link": "bought 100 LINK",
    "Went long SOL at 145": "bought SOL",
    "I'm long $WIF": "holds WIF",
    "I'm short $WIF": "holds short WIF",
    "Opened a long on BTC": "bought BTC",
    "Entered SOL at 142": "bought either SOL",
    "Added 5 ETH to my bag": "bought either 5 ETH",
    "Bought 5 SOL of $WIF": "bought 5:SOL WIF",
    "@bob rugged $WIF": "bob dumped WIF",
    "@bob dumped 20 $WIF": "bob sold 20 WIF",
    "@bob is still holding $WIF": "bob holds WIF",
    "I haven't sold any $WIF": "holds WIF",
    "$WIF is going to 100x, get in now": "call WIF",
    "Bought ETH and DOGE": "bought ETH, bought DOGE",
    "Bought ETH and BTC dumped": "bought ETH",
    "Bought 6k of ETH": "bought 6000 6000: ETH",
    "Bought 500 USDT in BTC": "bought 500:USDT BTC",
    "Put €2.5k into Bitcoin": "bought 2500:EUR BTC",
    "Aped 5 SOL into $WIF": "bought 5:SOL WIF",
    "Swapped 10 SOL for $WIF": "sold 10 SOL, bought WIF",
    "Thanks @bob, bought 2 BTC": "bought 2 BTC",
    "@bob nice call, bought 2 BTC": "bought 2 BTC",
    "@bob took your advice and grabbed $WIF": "bought WIF",
    "Hey @bob, you dumped $WIF on us": "bob dumped WIF",
    "Spring cleaning: sold AVAX, DOT and ATOM": "sold AVAX, sold DOT, sold ATOM",
    "Bought the basket: DOGE, SHIB, PEPE": "bought DOGE, bought SHIB, bought PEPE",
    "Current holdings\n• 14 ETH\n• 900 LINK": "holds either 14 ETH, holds either 900 LINK",
    "Used the refund to buy 0.6 ETH": "bought 0.6 ETH",
    "Just bought 2 ETH, who's with me?": "bought 2 ETH",
    "Happy with my SOL bag": "holds either SOL",
    "Reminder: I just bought SOL": "bought SOL",
    "Reminder: I hold SOL": "holds SOL",
    "Partial exit executed on AAVE: 50% at 212, stop moved to entry": "sold either AAVE",
    "Sold SOL and bought USDT": "sold SOL",
    "Dumped 20 SOL at 160": "sold 20 SOL",
    "Sold half of my 10 ETH": "sold ETH",
    "Sold 2 of my 10 ETH": "sold ETH",
    "Bought the 60k BTC dip": "bought BTC",
    "Stacked 50,000 sats": "bought BTC",
    "Sold my position in ETH": "sold ETH",
    "✅ Buy confirmed: 0.5 SOL → 2,400,000 BONK": "bought 2400000 BONK",
    "Sell confirmed: 900 BONK → 0.5 SOL": "sold 900 BONK",
    "Buy filled: 0.5 ETH for 1200 USDT MEXC": "bought 0.5 ETH",
    "Took profit on ETH": "sold either ETH",
    "Closed my ETH short": "bought ETH",
    "Stopped out of my ARB long": "sold ARB",
    "SOL dipped and I bought more": "bought SOL",
    "I bought BTC at 60k and I am still holding": "bought BTC, holds BTC",
    "[FILL] side=SELL symbol=UNIUSDT qty=75 status=FILLED": "sold 75 75: UNI/USDT",
    '{"event": "fill", "side": "buy", "symbol": "ETH-USD", "price": 3100}': "bought ETH/USD",
    f"Aped {MINT}": f"bought {MINT}",
}


@pytest.mark.parametrize("text", READ_AS)
def test_traders_and_bots_words_are_read_with_their_amount_and_side(text):
    assert ", ".join(map(spelled, to_facts(post(text)))) == READ_AS[text]


@pytest.mark.parametrize(
    ("text", "doubts"),
    [
        ("Just bought BTC", None),
        ("Bought BTC", ["time"]),
        ("Just bought XYZ", ["coin"]),
        ("Acabo de comprar 2 BTC", ["words"]),
        ("If I had bought BTC", None),
        ("gm", None),
    ],
)
def test_a_claim_says_what_its_post_left_open(text, doubts):
    assert [claim.doubts for claim in to_facts(post(text))] == [doubts]


def test_a_name_that_opens_a_reply_is_not_its_subject():
    assert claims("@bob just bought 2 BTC", target="p1")[0][0] == "none"


@pytest.mark.parametrize(("name", "found"), [("a", 154), ("b", 153), ("c", 155)])
def test_the_sets_that_the_reader_was_developed_on_stay_read(name, found):
    """They are model-written and model-labelled, and say nothing of posts that it has not seen."""
    here = Path(__file__).parent
    posts = run_path(here.parents[2] / "benchmarks/posts.py")["score"](
        here / f"development-{name}.jsonl"
    )
    assert posts["own trade"] + posts["other claim"] + posts["wrong"] == []
    assert posts["harmless"]
    assert len(posts["found"]) >= found


@pytest.mark.parametrize("part", ["I bought ", "BTC and ", "my ", "1,", "if, ", "'a ", "a-", "😀"])
def test_the_work_is_linear_in_the_length_of_a_post(part):
    def calls(repeats):
        counted = []
        sys.setprofile(lambda *_: counted.append(None))
        try:
            to_facts(post("Bought BTC " + part * repeats))
        finally:
            sys.setprofile(None)
        return len(counted)

    to_facts(post("gm"))
    assert calls(200) < 4.5 * calls(50)


def test_any_jumble_of_a_traders_words_is_taken():
    dice, words = random.Random(1), " ".join(READ_AS).split()
    words += ["0", "9" * 40, "1e999", "0.0000000000000000000001", "$", "@", "@" + "a" * 200, ":"]
    words += ["$" + "A" * 200, "X" * 200, "99999999999999b", "grand", "\n", "of"]
    for _ in range(1000):
        text = " ".join(dice.choices(words, k=dice.randint(1, 9)))
        assert {claim.text for claim in to_facts(post(text))} == {text}


@pytest.mark.parametrize("named", [{}, {"id": "p1"}])
@pytest.mark.parametrize(
    ("text", "before"),
    [
        ("Went long SOL", {"claim": "none"}),
        ("Bought $500 of SOL", {"claim": "bought", "symbol": "SOL"}),
    ],
)
def test_a_post_is_known_again_as_format_1_read_it(text, before, named):
    [stored] = ids.stamped([to_fact(post(text, kind="claim", **before, **named))], 0)
    [again] = ids.stamped(to_facts(post(text, **named)), 0)
    assert stored in ids.other_spellings(again)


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
