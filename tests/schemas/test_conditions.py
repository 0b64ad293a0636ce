import random

import pytest

from hotstove.schemas.conditions import FEATURES, Condition, Term
from hotstove.schemas.errors import BadInput

ENTRY = {
    "agent": "ann",
    "symbol": "BTC/USDT",
    "side": "long",
    "tag": ["breakout", "buy the dip"],
    "weekday": "sat",
    "hour": 22,
    "size": 500.0,
    "leverage": None,
    "streak": -3,
}


@pytest.mark.parametrize(
    ("typed", "meant", "holds"),
    [
        ("weekday in (sat, sun) and tag = breakout", None, True),
        ("WeekDay IN [Saturday,'SUN'] AND hour>=22", "weekday in (sat, sun) and hour >= 22", True),
        ("weekday not in sat, sun, sat", "weekday not in (sat, sun)", False),
        ('side == "Buy" && symbol is btcusdt', "side = long and symbol = BTC/USDT", True),
        ("side is not sell & streak ≤ -3", "side != short and streak <= -3", True),
        ("tags = buy the dip and size > 5e2", 'tag = "buy the dip" and size > 500', False),
        ("tag = “buy the dip”", 'tag = "buy the dip"', True),
        ("tag = bob's", 'tag = "bob\'s"', False),
        ("tag = 'say ''a'' \"b\"'", 'tag = "say \'a\' ""b"""', False),
        ("tag <> breakout", "tag != breakout", False),
        ("tag not in (a, b)", None, True),
        ("tag = Breakout", None, False),
        ("hour in (22, 23, 0)", None, True),
        ("size < 500.5", None, True),
        ("leverage < 5", None, False),
        ("leverage != 5", None, False),
        ("trend not in (up)", None, False),
    ],
)
def test_a_condition_is_read_as_it_was_meant(typed, meant, holds):
    condition = Condition.parse(typed)
    assert (str(condition), condition.holds(ENTRY)) == (meant or typed, holds)


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ("", "at the end of the condition: a term starts with a feature"),
        ("wekday = sat", "did you mean weekday.*the features are agent, symbol, side, tag"),
        ("hour > 2 and exit_reason = roi", r"character 14 \('exit_reason'\).*not known at entry"),
        ("__import__('os').getcwd()", "no feature"),
        ("weekday = caturday", "character 11.*one of mon, tue"),
        ("weekday > fri", "follow weekday with =, !=, in or not in"),
        ("hour => 3", "follow hour with =, !=, <, <="),
        ("hour", "at the end"),
        ("hour > 25", "from 0 to 24"),
        ("size > nan", "plain number"),
        ("size > 1,000", "character 9"),
        ("hour < 2 or hour > 22", "there is no `or`"),
        ("tag = a side = long", "character 9.*join terms with `and`"),
        ("tag = 'a", "never closed"),
        ("tag = ''", "give a value"),
        ("tag = (a, b)", "tag in"),
        ("weekday in (sat sun)", "put a comma"),
        ("tag = a and", "at the end"),
        ("tag = a\x1b[2J", r"character 8 \('\\x1b'\)"),
        (" and ".join(["hour > 1"] * 9), "8 terms"),
        (f"size in ({','.join(map(str, range(51)))})", "50 values"),
        ("(" * 100_000, "2,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_an_error_names_the_place_and_the_remedy(typed, says):
    with pytest.raises(BadInput, match=says):
        Condition.parse(typed)


def test_any_tag_survives_its_spelling_and_any_text_is_parsed_or_refused():
    pieces = [*FEATURES, "and", "or", "not", "in", "is", "AND", *"=<!()[],\"'“”\\é1-&x "]
    rng, parsed = random.Random(1), 0
    for _ in range(3000):
        tag = "".join(rng.choices(pieces, k=rng.randint(1, 4)))
        condition = Condition((Term("tag", "=", tag), Term("agent", "not in", (tag, "x y"))))
        assert Condition.parse(str(condition)) == condition
        try:
            typed = Condition.parse(f"tag {rng.choice(['=', 'in', ''])} {tag}")
        except BadInput:
            continue
        parsed += 1
        assert Condition.parse(str(typed)) == typed
    assert parsed > 300
