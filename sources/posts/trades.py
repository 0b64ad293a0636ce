"""These rules read a trade: by its verb, as an exchange of one thing for another, or coin first."""

from dataclasses import replace

from ...schemas.symbols import base_of
from .objects import ENDS, NO_AMOUNT, Amount, Object, is_priced, object_at
from .sites import Site
from .statements import Sense, Statement, trade_of

_VERBS = (
    *("buy", "sell", "dump", "cover", "enter", "open", "close", "exit"),
    *("realize", "get", "part"),
)


def by_verb(site: Site) -> list[Statement]:
    """Reads `I bought 2 BTC and some ETH`."""
    if not (site.word.has(*_VERBS) or _is_past_tense(site)):
        return []
    first = site.object_after()
    if first.coin is None and _is_of_topic(site, first):
        first = site.on_topic(first)
    found = []
    for each in site.objects(first):
        if sense := _sense(site, each):
            found += site.states(each, *sense)
        elif each is first:
            break
    return found


def _is_past_tense(site: Site) -> bool:
    return site.word.has("word") and site.word.text.lower().endswith("ed")


def _is_of_topic(site: Site, found: Object) -> bool:
    verb, after = site.word, site.sentence.at(found.end)
    if found.has("number"):
        is_paid = found.has("possessive", "currency")
        return verb.has("buy", "sell", "get") and (after.has("recent", "price") or is_paid)
    if found.tags:
        return found.has("stand_in") and not verb.has("get", "word")
    if after.has("it"):
        is_known = site.topic.is_owned or site.topic.is_cashtag or site.topic.is_alone
        return verb.has("buy", "sell", "exit") and is_known
    return verb.has("bare") or (verb.has("dump") and bool(site.subject.about))


def _sense(site: Site, found: Object) -> Sense | None:
    """Gives the claim and the direction that the verb makes of this object."""
    verb, side, tail = site.word, found.side, site.tail(found.end)
    is_on_buyers = verb.has("sell") and found.has("whole") and tail.at(0).is_("on", "into")
    if (verb.has("dump") or is_on_buyers) and site.subject.about and found.amount == NO_AMOUNT:
        return "dumped", None
    if verb.has("buy", "sell"):
        is_either = side == "short" and found.has("possessive")
        return "bought" if verb.has("buy") else "sold", "either" if is_either else None
    if verb.has("cover"):
        return ("bought", None) if side == "short" or site.is_priced(found) else None
    if tail.has("shelf"):
        return None
    is_result = verb.has("realize") and found.has("result", "ratio")
    if is_result or (verb.has("part") and _is_let_go(site, found)):
        return trade_of(False, side)
    is_definite = found.has("possessive") or site.sentence.at(site.place + 1).is_("the")
    is_moved = verb.has("open") or (verb.has("close") and is_definite)
    if verb.has("enter", "exit") or (is_moved and found.has("position")):
        return _entry_or_exit(site, found)
    if verb.has("get"):
        return _gotten(site, found)
    # A verb that is not known trades if its clause ends as only a trade's does.
    is_plain = verb.has("word") and found.has("stand_in", "number") and not found.has("position")
    if is_plain and tail.has("on_dip", "on_rise", "to_holdings"):
        return trade_of(not tail.has("on_rise"), None)
    return None


def _is_let_go(site: Site, found: Object) -> bool:
    """Tells `let my XRP go at 2.10` from `took BTC off my screen`."""
    tail = site.tail(found.end)
    is_last = tail.at(1).has(*ENDS, "recent") or is_priced(tail, 1)
    return found.has("away") or tail.at(0).has("off_table") or (tail.at(0).has("away") and is_last)


def _entry_or_exit(site: Site, found: Object) -> Sense | None:
    tail = site.tail(found.end)
    is_traded = found.has("position", "possessive") or tail.has(
        "position", "cash", "ratio", "number", "result"
    )
    # One adds a coin to a list, is out of SOL for gas, and got into Bitcoin as into a hobby.
    if tail.at(0).is_("to", "for", "as") and not (is_traded or found.has("stand_in")):
        return None
    is_name = found.coin is not None and found.coin.text.istitle()
    if site.word.is_("got into") and is_name and not (is_traded or site.clause.is_recent):
        return None
    side = found.side or next((each for each in ("long", "short") if tail.at(0).has(each)), None)
    if side is None and found.coin is site.topic.coin and site.topic.is_short:
        side = "short"
    return trade_of(not site.word.has("exit", "close"), side)


def _gotten(site: Site, found: Object) -> Sense | None:
    """What one got may be a gift, unless it has a price or nothing says where it came from."""
    is_kept = site.tail(found.end).has("kept") and found.has("number")
    if (found.has("position") or is_kept) and site.word.is_("got"):
        return "holds", found.side or "either"
    if site.sentence.at(site.place - 1).is_("i've", "we've", "ive", "have"):
        return None  # `I've got some ETH` tells of no purchase.
    is_bare = all(word.has("recent", "aside") for word in site.tail(found.end))
    is_chosen = found.has("stand_in") or site.word.is_("got myself", "got me")
    return ("bought", None) if site.is_priced(found) or (is_bare and is_chosen) else None


def by_side(site: Site) -> list[Statement]:
    """Reads `in $SOL at 152`, `out at 160` and `long BTC at 61k, filled`."""
    word = site.word
    if not word.has("way"):
        return []
    is_linked = word.is_("in") and site.sentence.at(site.place + 1).is_("on")
    found = object_at(site.sentence, site.place + 1 + is_linked)
    if word.has("long", "short"):
        has_gone = site.before.has("ratio") and site.sentence.at(site.place - 2).has("went")
        if not (site.clause.is_executed or has_gone) or found.has("share"):
            return []
        sense = trade_of(True, "long" if word.has("long") else "short")
        return site.states(found, *sense) if found.is_whole else []
    if found.coin is None and not found.tags:
        found = site.on_topic(found)
    is_first = site.place == site.clause.start or site.before.has("self")
    if not (is_first and site.is_priced(found)):
        return []
    return site.states(found, *trade_of(word.is_("in"), found.side))


def by_exchange(site: Site) -> list[Statement]:
    """Reads `put $500 into BTC` and `swapped my SHIB for PEPE`."""
    sentence, verb = site.sentence, site.word
    if not verb.has("spend", "swap"):
        return []
    is_from = verb.has("swap") and sentence.at(site.place + 1).is_("from")
    paid = object_at(sentence, site.place + 1 + is_from)
    # `profits into BTC` reads as one object, as `a position in BTC` does.
    if paid.coin and paid.has("on") and paid.is_whole and not verb.has("sell"):
        return site.states(paid, "sold" if paid.side == "short" else "bought")
    if sentence.at(paid.end).is_("and", "back") and sentence.at(paid.end + 1).is_("into", "to"):
        paid.end += 1
    link, got = sentence.at(paid.end), object_at(sentence, paid.end + 1)
    if not _is_exchanged(site, paid, got, is_from):
        return []
    sold = site.states(paid, "sold") if verb.has("swap") or paid.has("position") else []
    if got.coin is None:
        return sold if got.has("currency", "cash") and not verb.has("sell") else []
    if not got.is_whole or (verb.has("sell") and not link.is_("for", "into")):
        return []
    if got.amount == NO_AMOUNT and paid.coin and paid.amount.quantity:
        if not sold:  # One wrong figure is not to cost twice.
            got.amount = Amount(None, paid.amount.quantity, base_of(paid.coin.value))
    elif got.amount == NO_AMOUNT:
        got.amount = replace(paid.amount, quantity=None)
    return sold + site.states(got, "sold" if got.side == "short" else "bought")


def _is_exchanged(site: Site, paid: Object, got: Object, is_from: bool) -> bool:
    """One puts faith in Bitcoin, moves ETH to Arbitrum, and switches from Ethereum to Solana."""
    verb, link = site.word, site.sentence.at(paid.end)
    if not (link.has("into") or link.is_("at") or (verb.is_("replaced") and link.is_("with"))):
        return False
    if paid.coin is None:
        is_money = paid.has("number", "currency", "cash", "ratio") or paid.end == site.place + 1
        is_allotted = verb.has("allot") and paid.has("currency", "cash")
        return is_money and (verb.has("swap") or is_allotted or not link.is_("to", "for"))
    if verb.is_("replaced"):
        return paid.has("possessive")
    if verb.has("swap"):
        return not link.is_("on", "in") and not (is_from and paid.coin.text.istitle())
    is_chain = got.coin is not None and got.coin.text.istitle()
    return not (is_chain or link.is_("to", "for"))


def by_purpose(site: Site) -> list[Statement]:
    """Reads `used the refund to buy ETH` and `took a profit by selling SOL`."""
    if not site.word.has("means"):
        return []
    link = "to" if site.word.is_("used", "took advantage of") else "by"
    for place, word in enumerate(site.tail(site.place + 1), site.place + 1):
        is_buy, before = word.is_("buy", "buying"), site.sentence.at(place - 1)
        if word.has("negation", "person", "not_yet") or word.is_("trying", "how"):
            break
        if (is_buy or word.is_("sell", "selling")) and before.is_(link):
            found = site.objects(object_at(site.sentence, place + 1))
            return [s for each in found for s in site.states(each, "bought" if is_buy else "sold")]
    return []


def by_exit_order(site: Site) -> list[Statement]:
    """Reads `my stop on the DOGE long just triggered`."""
    if not (site.word.has("exit_order") and site.follows_only("aside", "recent")):
        return []
    found = site.object_after()
    verb = site.sentence.at(found.end + site.sentence.at(found.end).has("adverb"))
    return site.states(found, *trade_of(False, found.side)) if verb.has("fired") else []


def by_coin(site: Site) -> list[Statement]:
    """Reads `SOL long closed`, `60 ORDI sold at 33` and `little BTC buy this morning`."""
    sentence = site.sentence
    if (
        site.subject.about
        or not site.follows_only("aside", "adverb", "self", "made")
        or sentence.at(0).has("news")
    ):
        return []
    found = object_at(sentence, site.place)
    end = found.end + sentence.at(found.end).is_("fully", "just", "partially", "now") + 1
    verb = sentence.at(end - 1)
    if found.coin is None and found.has("position") and verb.has("participle"):
        link = end + sentence.at(end).has("recent")  # `starter position opened in $TIA`
        if sentence.at(link).has("on") or sentence.at(link).is_(":"):
            named = object_at(sentence, link + 1)
            found = replace(named, tags=named.tags | found.tags)
            end = found.end
    after, tail = sentence.at(end), site.tail(end)
    if found.coin is None or tail.has("person", "copula"):
        return []
    is_dated = after.has("recent", "executed", "on_dip", "on_rise") or is_priced(sentence, end)
    if verb.has("deal"):
        is_own = found.has("possessive") and site.before.has("made")
        is_done = is_own or (found.has("filler") and after.has("recent", "executed"))
        return site.states(found, *trade_of(not verb.has("sell_side"), None)) if is_done else []
    if not verb.has("participle") or (
        found.has("share") and not found.has("possessive", "position")
    ):
        return []
    is_put_by = tail.has("position", "pile") and (tail.has("possessive") or found.has("number"))
    if verb.has("enter") and is_put_by:
        return site.states(found, "bought", "either")
    if verb.has("buy", "sell"):
        is_whole = is_dated or after.has(*ENDS)
        return site.states(found, "bought" if verb.has("buy") else "sold") if is_whole else []
    is_own = found.has("possessive") and (
        found.has("position") or verb.text.lower().endswith("hit")
    )
    is_one = found.has("position") and not (found.has("crowd") and not found.has("open"))
    if (is_own or is_one) and (is_dated or after.has(*ENDS, "after")):
        return site.states(found, *trade_of(not verb.has("exit", "cover"), found.side))
    return []
