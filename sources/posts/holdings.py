"""These rules read what somebody holds."""

from dataclasses import replace
from itertools import takewhile

from .objects import ENDS, NO_AMOUNT, Object, object_at
from .sites import REACH, Site
from .statements import Statement
from .words import Sentence

_ENDS_IT = ("gone", "negation", "not_yet", "supposing", "buy", "sell", "exit", "enter", "bare")


def by_verb(site: Site) -> list[Statement]:
    """Reads `still holding SOL`, `I own 2 BTC` and `haven't sold any $WIF`."""
    verb = site.word
    if not verb.has("hold", "own", "never_sold"):
        return []
    first = site.object_after()
    if first.coin is None and verb.has("bare") and not first.has("number", "cash"):
        # Of a price one says `still holding` too.
        is_it = site.sentence.at(first.end).is_("it")
        is_own = site.subject.stated and (site.topic.is_cashtag or not is_it)
        if site.topic.is_owned or is_own or first.has("unit", "stand_in"):
            first = site.on_topic(first)
    return _held(site.objects(first), site) if _is_held(site, first) else []


def _is_held(site: Site, found: Object) -> bool:
    verb, subject, tail = site.word, site.subject, site.tail(found.end)
    if tail.has("shelf") or (verb.has("never_sold") and not found.has("possessive")):
        return False
    if not verb.has("own"):
        is_of_today = "sold" in verb.text.lower() and tail.has("recent", "past")
        return not is_of_today and (subject.stated or not _is_opinion(site.sentence, found.end))
    # With no subject, `hold BTC` is advice, and so is `@bob hold BTC`.
    if not subject.stated or (subject.about and not verb.text.endswith("s")):
        return False
    if verb.is_("held"):
        return site.before.text.endswith("ve")
    is_had = found.has("number", "position", "stand_in", "ratio") or tail.has("kept")
    return is_had or not verb.is_("have", "has", "keep")


def _is_opinion(sentence: Sentence, start: int) -> bool:
    """Tells whether a verb follows whose subject is the holding: `holding SOL takes nerve`."""
    for place in range(start, start + REACH):
        word, after = sentence.at(place), sentence.at(place + 1)
        if word.has("break", "self", "possessive"):
            break
        is_verb = word.has("word") and word.text.endswith("s") and not after.has(*ENDS)
        is_verb = is_verb and not sentence.at(place - 1).has("determiner")
        if is_verb or word.has("copula") or word.is_("must", "would", "should", "could"):
            return True
    return False


def by_side(site: Site) -> list[Statement]:
    """Reads `I'm long BTC`, `I'm in $FET` and `up 40% on my ETH`."""
    word, sentence, is_so = site.word, site.sentence, site.before.has("stative")
    if not word.has("way", "stands"):
        return []
    is_linked = is_so and sentence.at(site.place + 1).is_("on", "in")
    found = object_at(sentence, site.place + 1 + (is_linked and word.has("way")))
    if word.has("long", "short"):
        # One is short on ETH for gas.
        if is_linked and word.has("short"):
            return []
        # A bare `long BTC` may be advice.
        is_open = sentence.at(found.end).is_("from", "since", "rn", "and")
        is_listed = site.before.is_(":") and sentence.at(site.place - 2).has("declaring")
        is_listed &= not sentence.at(found.end).is_("above", "below", "on")
        is_held = is_so or is_listed or (is_open and not _is_opinion(sentence, found.end))
        is_held = is_held and not found.has("share")
        found.tags |= word.tags & {"long", "short"}
    elif word.has("stands"):
        if found.coin is None and sentence.at(found.end).is_("on"):
            found = object_at(sentence, found.end + 1)
        is_held = found.has("possessive") and sentence.at(found.end).has(*ENDS, "recent")
        found.tags.add("position")
    else:
        name = found.coin.text if found.coin else ""
        is_ticker = name.startswith("$") or name.isupper()
        is_held = word.is_("in") and is_so and (is_ticker or found.has("position"))
        found.tags.add("position")
    return _held(site.objects(found), site) if is_held else []


def by_heading(site: Site) -> list[Statement]:
    """Reads what follows `Holdings:`."""
    if not (site.word.has("holdings") and site.follows_only("aside", "adverb", "heading", "self")):
        return []
    mark, after = site.sentence.at(site.place + 1), site.sentence.at(site.place + 2)
    has_mark = mark.is_(":", "-") or (mark.is_(",") and after.has("number"))
    first = object_at(site.sentence, site.place + 1 + has_mark)
    if not (has_mark or site.word.text.lower().endswith((" is", " remains", " at", " of"))):
        return []
    if site.tail(first.end).has("participle", "copula"):
        return []
    first.tags.add("position")
    return _held(site.objects(first), site)


def by_possessive(site: Site) -> list[Statement]:
    """Reads `my SOL bag is down` and `most of my savings are in BTC`."""
    sentence = site.sentence
    if not (site.word.has("possessive") and site.follows_only("filler", "ratio", "aside")):
        return []
    found = object_at(sentence, site.place)
    verb = found.end + sentence.at(found.end).has("recent")
    after = sentence.at(verb + 1)
    if found.coin and sentence.at(verb).has("unmoved"):
        return _held([found], site)
    if not sentence.at(verb).has("makes_up"):
        return []
    if found.coin and after.has("kept"):
        held = [found]
    elif found.coin is None and found.has("cash", "position", "alts"):
        held = site.objects(object_at(sentence, verb + 1 + after.is_("in")))
    else:
        return []
    return _held(
        [replace(each, amount=NO_AMOUNT, tags=each.tags | {"position"}) for each in held], site
    )


def by_mention(site: Site) -> list[Statement]:
    """Reads `happy with my SOL bag`, in a sentence of the present that tells of no end to it."""
    sentence = site.sentence
    if not site.word.has("possessive") or site.clause.is_past:
        return []
    found = object_at(sentence, site.place)
    is_subject = site.place == site.clause.start and sentence.at(found.end).has("makes_up")
    is_object = site.before.is_("with", "to") and found.is_whole
    if not (found.has("position") and (is_subject or is_object)) or found.has("episode"):
        return []
    near = Sentence(sentence[max(site.place - REACH, 0) : found.end + REACH])
    is_lasting = any("still" in word.text.lower().split() for word in near)
    is_over = not is_lasting and any(word.text.endswith("ed") for word in near)
    if is_over or near.has(*_ENDS_IT):
        return []
    return _held([replace(found, amount=NO_AMOUNT)], site)


def by_coin(site: Site) -> list[Statement]:
    """Reads `$TAO is my biggest bag`, `$FLOKI holder here` and `8,000 ADA in my wallet`."""
    is_first = site.follows_only("aside")
    if site.subject.about or not (is_first or site.before.has("stative")):
        return []
    found = object_at(site.sentence, site.place)
    verb, tail = site.sentence.at(found.end), site.tail(found.end + 1)
    if verb.has("holder"):
        is_own = not is_first or tail.at(0).is_("here")
        return site.states(found, "holds") if is_own else []
    if verb.has("kept") and "my" in verb.text.split() and found.has("number"):
        return site.states(found, "holds")
    tail = Sentence(takewhile(lambda word: not word.has("word"), tail))
    is_own = any({"my", "our", "mine"} & set(word.text.lower().split()) for word in tail)
    is_share = tail.has("position", "holdings", "cash", "kept")
    is_share = is_share and not tail.has("negation", "not_yet", "gone", "shelf")
    if is_first and verb.has("makes_up") and is_own and is_share:
        direction = "short" if tail.has("short") else "either"
        return site.states(replace(found, amount=NO_AMOUNT), "holds", direction)
    return []


def _held(objects: list[Object], site: Site) -> list[Statement]:
    """A position that names no side may have either."""
    return [
        statement
        for each in objects
        for statement in site.states(
            each, "holds", each.side or ("either" if each.has("position") else None)
        )
    ]
