"""The grammar tries its rules at each word of each clause that a post asserts.

It accepts what it knows, and a word that it does not know in a place that matters leaves no claim.
Since each rule looks only a bounded way, its cost is linear in the length of a post.
"""

from collections.abc import Iterator

from . import holdings, trades
from .sites import Site, Topic
from .statements import Statement
from .subjects import AUTHOR, Discourse, Subject
from .words import Sentence

# The first rule that reads anything has the word.
_RULES = (
    *(holdings.by_possessive, trades.by_exchange, trades.by_verb, trades.by_side),
    *(holdings.by_verb, holdings.by_side, holdings.by_heading, holdings.by_coin, trades.by_coin),
    *(trades.by_purpose, trades.by_exit_order, holdings.by_mention),
)


def statements_in(sentences: list[Sentence], discourse: Discourse) -> Iterator[Statement]:
    topic = Topic.of(sentences)
    for sentence in sentences:
        for clause in discourse.clauses(sentence):
            for place in range(clause.start, clause.end):
                subject = discourse.subject_at(sentence, place, clause)
                site = Site(sentence, place, clause, subject or AUTHOR, topic)
                found = _read(site, subject)
                is_named = site.before.has("possessive") or sentence.at(place + 1).has("position")
                topic.is_owned |= site.word.has("coin") and is_named
                topic.is_owned |= any(each.claim != "call" for each in found)
                yield from found


def _read(site: Site, subject: Subject | None) -> list[Statement]:
    if site.word.has("urge"):
        return _call(site, subject)
    if subject is None:  # Only a `my` says whose it is.
        return holdings.by_possessive(site) or holdings.by_mention(site)
    return next(filter(None, (rule(site) for rule in _RULES)), [])


def _call(site: Site, subject: Subject | None) -> list[Statement]:
    """Reads `buy $WIF`, and the end of `$WIF will fly, get in now`."""
    is_urged = subject == AUTHOR or (subject is None and site.before.has("reader"))
    if site.word.is_("calling"):
        is_urged = subject is not None and subject.about is None
    found = site.object_after()
    if found.coin is None and not found.has("number"):
        found = site.on_topic(found)
        found.is_whole &= not site.sentence.at(found.end).is_(":", "|", "@")
    is_order = (
        found.has("number")
        or site.sentence.at(found.end).has("number")
        or site.before.is_(":", "/", "=")
    )
    is_order = is_order or site.tail(site.place).has(
        "executed", "unexecuted", "sent", "sell_side", "copula"
    )
    return site.states(found, "call") if is_urged and found.is_whole and not is_order else []
