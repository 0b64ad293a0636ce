"""The object of a trading verb names a coin, and may say how much of it, and on which side."""

from dataclasses import dataclass, field, replace
from decimal import Decimal

from ...schemas.symbols import base_of
from .words import Sentence, Word

COINS = ("coin", "guess", "coin_or_word", "goods")
ENDS = ("break", "conjunction")
_MAY_FOLLOW = (
    *ENDS,
    "after",
    "aside",
    "adverb",
    "manner",
    "recent",
    "lately",
    "number",
    "ratio",
    "rough",
)
_LEADS = ("filler", "position", "unit", "cash", "rough", "ratio")
_LONGEST = 14  # words, which keeps the cost of a post linear


@dataclass(frozen=True, slots=True)
class Amount:
    """A figure that may be coins or money is both."""

    quantity: Decimal | None = None
    money: Decimal | None = None
    currency: str | None = None


NO_AMOUNT = Amount()


@dataclass(slots=True)
class Object:
    """`tags` are those of its words but for the coin, and `end` is the place after its last."""

    end: int
    coin: Word | None = None
    amount: Amount = NO_AMOUNT
    tags: set[str] = field(default_factory=set)
    is_whole: bool = False  # nothing follows that would make it another thing

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    @property
    def side(self) -> str | None:
        sides = self.tags & {"long", "short"}
        return sides.pop() if len(sides) == 1 else None


def object_at(sentence: Sentence, start: int) -> Object:
    """Reads `[fillers] [amount] [fillers] COIN [position]`, or as much of it as there is."""
    found, place = Object(start), start
    while place < start + _LONGEST:
        word = sentence.at(place)
        if _is_coin(sentence, place):
            if not _is_payment(sentence, place, found):
                found.coin = word
                place += 1
                break
            found.amount = Amount(None, found.amount.quantity, base_of(word.value))
        elif word.has("number"):
            # In `half of my 10 ETH` and `the 60k BTC dip`, the figure is not what was traded.
            is_exact = not found.has("number", "ratio", "rough", "share")
            found.amount = _amount(sentence, place) if is_exact else NO_AMOUNT
            found.tags |= {"nothing"} if word.figure == 0 else word.tags
        elif word.has(*_LEADS, "currency") and not word.has("conjunction"):
            found.tags |= word.tags
        elif place > start and (_is_link(sentence, place) or _is_adjective(sentence, place)):
            found.tags |= word.tags & {"away", "on"}
        else:
            break
        place += 1
    while found.coin and sentence.at(place).has("position", "unit") and place < start + _LONGEST:
        found.tags |= sentence.at(place).tags
        place += 1
    if found.coin and found.coin.is_("sats"):  # which are no whole coins
        found.amount = replace(found.amount, quantity=None)
    found.end = place
    after = sentence.at(place)
    found.is_whole = (after.has(*_MAY_FOLLOW) or _is_cashtag(after)) and not found.has("nothing")
    return found


def _is_cashtag(word: Word) -> bool:
    return word.has("coin") and word.text.startswith("$")


def _is_link(sentence: Sentence, place: int) -> bool:
    """Tells whether this is the `on` of `a long on BTC`, or the `to` of `a bit to my BTC`."""
    before, word, after = (sentence.at(place + by) for by in (-1, 0, 1))
    if word.is_(":"):
        return before.has("position") and after.has("coin")
    if word.is_("to", "off", "from") and before.has("stand_in", "ratio"):
        return after.has("possessive")
    if word.is_("off", "from") and before.has("result"):
        return after.has(*COINS, "possessive")
    if word.is_("in") and before.has("currency", "number"):
        return after.has(*COINS)
    is_named = after.has(*COINS, "determiner")
    return word.has("on") and before.has("position", "unit", "cash", "ratio") and is_named


def _is_adjective(sentence: Sentence, place: int) -> bool:
    """Any word may stand in `a cheeky long` or `some cheeky ETH`, but `a plush DOGE` is a toy."""
    before, after = sentence.at(place - 1), sentence.at(place + 1)
    if not sentence.at(place).has("word", "manner"):
        return False
    if before.has("filler") and after.has("coin") and sentence.at(place + 2).has("position"):
        return True
    is_part = after.has("stand_in", "position") and not after.has("determiner")
    return is_part if before.has("determiner") else before.has("stand_in") and after.has("coin")


def _is_coin(sentence: Sentence, place: int) -> bool:
    """In `a ton of SOL`, `ton` is a word."""
    word = sentence.at(place)
    return word.has(*COINS) and not (word.has("filler") and sentence.at(place + 1).has("share"))


def _is_payment(sentence: Sentence, place: int, found: Object) -> bool:
    """Tells whether this is the first coin of `5 SOL of $WIF`."""
    return found.has("number") and sentence.at(place + 1).is_("of", "worth")


def _amount(sentence: Sentence, place: int) -> Amount:
    figure, before, after = sentence[place].figure, sentence.at(place - 1), sentence.at(place + 1)
    if not figure:
        return NO_AMOUNT
    if after.is_("grand"):
        return Amount(None, figure * 1000, after.value)
    if unit := next((word for word in (after, before) if word.has("currency")), None):
        return Amount(None, figure, unit.value)
    if after.is_("of", "worth") or after.has("into", "position"):
        return Amount(figure, figure)
    return Amount(figure)


def is_priced(sentence: Sentence, place: int) -> bool:
    """Tells whether a price, such as `at $1.20`, starts here."""
    after = sentence.at(place + 1 + sentence.at(place + 1).has("currency"))
    return sentence.at(place).has("price") and after.has("number")


def further_objects(sentence: Sentence, first: Object) -> list[Object]:
    """Reads the rest of a list. In `bought ETH and BTC fell`, BTC starts another clause."""
    found: list[Object] = []
    place, closed = _past_price(sentence, first.end), 0
    for _ in range(_LONGEST):
        start = sentence.at(place)
        is_comma = start.text == ","
        has_and = sentence.at(place + is_comma).has("and")
        item = object_at(sentence, place + is_comma + has_and)
        place = _past_price(sentence, item.end)
        is_joined = is_comma or has_and or _is_cashtag(start)
        if not (is_joined and item.coin and item.is_whole and _ends_list(sentence, place)):
            break
        found.append(item)
        is_last = sentence.at(place).has("end") or place == len(sentence)
        if has_and or len(found) > 1 or (item.tags == first.tags - {"position"} and is_last):
            closed = len(found)
        if item.has("number") and first.has("number"):
            closed = len(found)
    return found[:closed]


def _past_price(sentence: Sentence, place: int) -> int:
    if is_priced(sentence, place):
        return place + 2 + sentence.at(place + 1).has("currency")
    return place


def _ends_list(sentence: Sentence, place: int) -> bool:
    word = sentence.at(place)
    if word.is_("just", "to", "up", "down", "back", "not") or word.has("copula"):
        return False
    for each in sentence[place : place + _LONGEST]:
        if each.has(*ENDS):
            break
        if each.has("copula"):
            return False
    return word.has(*ENDS, "after", "recent", "aside") or _is_cashtag(word)
