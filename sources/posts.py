"""Plain-text posts are turned into claims before they enter the log.

A false claim costs its author reputation, so only a sentence that plainly states one counts.
Whatever is in doubt is kept as a claim of `none`, which costs nothing.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo
from decimal import Decimal
from hashlib import blake2b
from typing import Any

from ..schemas import limits
from ..schemas.base import Fact
from ..schemas.errors import BadInput
from ..schemas.jsonl import to_fact
from ..schemas.symbols import base_of, normal_symbol

_CLAIMS_PER_POST = 8
_SENTENCE_CHARS = 500

_MAJORS = ("BTC", "ETH", "SOL", "BNB", "XRP", "ADA", "DOGE", "LTC", "AVAX")
_COIN_NAMES = {"BITCOIN": "BTC", "ETHEREUM": "ETH", "SOLANA": "SOL", "DOGECOIN": "DOGE"}
_VERBS = {
    "bought": r"bought|purchased|aped(?: into| in)?|picked up|grabbed|loaded up on",
    "sold": r"sold",
    "holds": r"holding|hodling|holds?|hodls?|owns?",
    "dumped": r"dumped",
    "call": r"calling|call:|buy",
}
_ADVERBS = r"(?:(?:just|already|still|now|also|finally|have|has|am|is|are)\s+){0,3}"
_STATEMENT = re.compile(
    r"(?:(?P<self>i(?:'m|'ve)?|we(?:'re|'ve)?)\s+|(?P<at>@)?(?P<name>\w[\w.-]*)\s+)??"
    + _ADVERBS
    + "(?:"
    + "|".join(f"(?P<{claim}>{verbs})" for claim, verbs in _VERBS.items())
    + r")\s+(?:(?:some|more|another|all|half|of|my|our|his|her|its|their|the|entire|whole)\s+){0,4}"
    r"(?:(?P<roughly>(?:about|around|over)\s+|~)?(?P<amount>\$?(?:\d[\d,]*(?:\.\d+)?|\.\d+))"
    r"(?P<scale>\s+[mb]illion|[kmb%]?)"
    rf"(?:\s+(?:(?:more|worth|of|my|usd[tc]? (?:worth )?of)\s+){{0,3}}|(?={'|'.join(_MAJORS)})))?"
    r"(?P<coin>[$#]?[a-z0-9]{2,20}(?:[/-][a-z0-9]{2,10}(?::[a-z]{2,10})?)?)(?![\w'/-])(?P<rest>.*)",
    re.IGNORECASE,
)
# A negation or a plan ends the reading of a sentence, but leaves the clauses before it standing.
_NEGATION_OR_PLAN = re.compile(
    r"n't\b|'ll\b|\b(?:not|never|no|none|nobody|nothing|zero|dont|didnt|havent|wont"
    r"|will|would|could|should|might|may|gonna|going to|about to|plan\w*|todo|want\w*|hope"
    r"|think\w*|almost|nearly|soon|tomorrow)\b",
    re.IGNORECASE,
)
_SHORT_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)"
# These void a whole sentence: questions, quotations, conditions, hearsay, jokes, pretend money,
# and times beyond the day that a check looks at.
_DOUBT = re.compile(
    r"^\s*>|[?\"“”]|\b(?:(?:did|do|have|are) you|i think\W*$|maybe|perhaps|probably|wish|or i"
    r"|if|unless|when|once|until|suppose|had i|testnet|paper (?:account|trad\w+)|demo"
    r"|said|says|claims?|claimed|heard|rumou?r\w*|allegedly|apparently|supposedly"
    r"|jk|kidding|joke|joking|imagine|dreams?|lie|lied|false|fake"
    r"|ago|yesterday|back in|last (?!hour|minute|night)\w+|(?:in|since) (?:19|20)\d\d"
    r"|(?:this|that|the other) (?:week|month|year|cycle)|before\W*$|in the (?:bear|bull|past)"
    rf"|\d{{4}}-\d\d-\d\d|\d\d?(?:st|nd|rd|th)? {_SHORT_MONTH}|(?:in|on|since) {_SHORT_MONTH}"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|january|february|march|april|june|july|august|september|october|november|december)\b",
    re.IGNORECASE,
)
_RETRACTION = re.compile(
    r"\b(?:jk|kidding|joking|sike|not really|oh wait|no,? i didn'?t)\b|(?<!\S)/s\b"
    r"|(?:[.,]|\bor) ?not\W*$",
    re.IGNORECASE,
)
_OF_ANOTHER = re.compile(r"\W*(?:he|she|they)\b", re.IGNORECASE)
_AN_OPINION = re.compile(r"\W*ho(?:ld|dl)ing\b.*\b(?:is|was|makes|feels|seems|takes)\b", re.I)
_DISPUTE = re.compile(
    r"\b(?:liar|lying|a lie|lies|lied|false|fake|not true|never (?:bought|sold|held))\b",
    re.IGNORECASE,
)
_NO_DISPUTE = re.compile(
    r"\?|\b(?:not(?! true)|no|nobody|if|maybe|might|never lie[sd])\b|n't\b", re.IGNORECASE
)
# A coin is the whole object only if nothing follows it but a word like these: not "BTC puts".
_AFTER_COIN = re.compile(
    r"\s*(?:$|[^\w\s]|(?:at|for|on|in|to|with|from|today|now|just|here|again|and|this|because"
    r"|since|before|after|earlier|already|too|as|while|strong|tight|tokens?|coins?|bags?"
    r"|position|stack|lol|lfg|guys|rn|right now)\b)",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\w))+[.!?]*")
_CLAUSE_BREAK = re.compile(r"[,;]\s+|\s+(?:and|then|but)\s+", re.IGNORECASE)
_LEAD_IN = re.compile(
    r"^[^\w@$]*(?:(?:gm|ok|so|well|yes|update|fyi|guys|frens|today|this morning|and|then|but)"
    r"\b[^\w@$]+)*",
    re.IGNORECASE,
)
_GROUPED = re.compile(r"\d*\.?\d+|[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_NO_COINS = {
    *("IT", "IN", "ON", "UP", "OUT", "OFF", "THE", "ALL", "MY", "NOW", "AT", "TO", "AND", "SO"),
    *("DIP", "TOP", "BOTTOM", "ATH", "MORE", "SOME", "THIS", "THAT", "HALF", "BIG", "EARLY"),
    *("STRONG", "TIGHT", "EVERYTHING", "AGAIN", "BACK", "HIGH", "LOW", "NFT", "ETF", "TV"),
}
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "million": 10**6, "b": 10**9, "billion": 10**9}


@dataclass(frozen=True)
class _Stated:
    claim: str
    coin: str
    about: str | None
    quantity: Decimal | None


def to_facts(given: Any, zone: tzinfo = UTC) -> list[Fact]:
    """Gives the fact that one JSON object states, or for a post one for each claim in it.

    A post's first claim keeps the post's id, so that a callout can name it.
    """
    if not _is_post(given):
        return [to_fact(given, zone)]
    if not isinstance(given.get("text"), str):
        raise BadInput("a post needs `text`; add it")
    fields = {**given, "kind": "claim", "claim": "none"}
    post = to_fact(fields, zone)
    text = unicodedata.normalize("NFKC", given["text"]).replace("\u2019", "'")
    claims = list(_claims(text, fields))[:_CLAIMS_PER_POST]
    return [
        to_fact({**fields, **claim, "id": _claim_id(post.id, number)}, zone)
        for number, claim in enumerate(claims, 1)
    ] or [post]


def _is_post(given: Any) -> bool:
    if not isinstance(given, Mapping) or given.get("claim") is not None:
        return False
    return given.get("kind") == "post" or (given.get("kind") == "claim" and "text" in given)


def _claim_id(post_id: str | None, number: int) -> str | None:
    if post_id is None or number == 1:
        return post_id
    if len(post_id) > limits.NAME_CHARS - 2:
        post_id = blake2b(post_id.encode(), digest_size=16).hexdigest()
    return f"{post_id}#{number}"


def _claims(text: str, post: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    if _RETRACTION.search(text):
        return
    sentences = [found for found in _SENTENCE.findall(text) if len(found) <= _SENTENCE_CHARS]
    if post.get("target") and any(
        _DISPUTE.search(sentence) and not _NO_DISPUTE.search(sentence) for sentence in sentences
    ):
        yield {"claim": "callout"}
        return
    for stated in dict.fromkeys(_statements(sentences, post)):
        yield {
            "claim": stated.claim,
            "symbol": stated.coin,
            "about": stated.about,
            "quantity": stated.quantity,
            "target": None,
        }


def _statements(sentences: list[str], post: Mapping[str, Any]) -> Iterator[_Stated]:
    of_author = True
    for sentence in sentences:
        doubted = _DOUBT.search(sentence)
        if sentence.rstrip().endswith(":") and (doubted or _NEGATION_OR_PLAN.search(sentence)):
            return  # A heading such as "Plan:" covers the lines below it.
        of_author = of_author and not _OF_ANOTHER.match(sentence)
        if not doubted and not _AN_OPINION.match(sentence):
            yield from _in_sentence(sentence, post, of_author)


def _in_sentence(sentence: str, post: Mapping[str, Any], of_author: bool) -> Iterator[_Stated]:
    """A clause with no subject has that of the clause before it, if that one was understood."""
    about, subject_known = None, of_author
    for clause in _CLAUSE_BREAK.split(_LEAD_IN.sub("", sentence)):
        if _NEGATION_OR_PLAN.search(clause):
            return
        found = _STATEMENT.match(_LEAD_IN.sub("", clause))
        if found is None:
            subject_known = False
            continue
        if found["self"]:
            about, subject_known = None, True
        elif found["name"]:
            about = found["name"]
            named = found["at"] or about == post.get("about")
            subject_known = bool(named) and len(about) <= limits.NAME_CHARS
        claim = next(claim for claim in _VERBS if found[claim])
        coin = _coin(found, post.get("symbol"))
        if subject_known and coin and _is_asserted(claim, found, about):
            quantity = None if claim in ("call", "dumped") else _quantity(found)
            yield _Stated(claim, coin, about, quantity)


def _is_asserted(claim: str, found: re.Match[str], about: str | None) -> bool:
    if found["amount"] and not found["amount"].strip("$0.,"):
        return False
    if claim == "call":
        habit = found["call"].lower() == "buy" and found["self"]
        return about is None and not habit
    # With no subject, "hold BTC" is advice and "holding BTC" a statement.
    verb = found[claim].lower()
    advice = claim == "holds" and not verb.endswith("ing")
    return not advice or bool(found["self"] or (about and verb.endswith("s")))


def _coin(found: re.Match[str], post_symbol: str | None) -> str | None:
    word = found["coin"]
    name = word.lstrip("$#").upper()
    name = _COIN_NAMES.get(name, name)
    if not _AFTER_COIN.match(found["rest"]) or re.fullmatch(r"[\d/-]+[KMBX]?", name):
        return None
    if post_symbol and name == base_of(normal_symbol(post_symbol)).upper():
        return post_symbol
    symbol = normal_symbol(name)
    marked = word.startswith("$") or name in _MAJORS or base_of(symbol) in _MAJORS
    # In a sentence that shouts, capitals mark nothing.
    capitals = word.isupper() and name not in _NO_COINS and ("/" in word or not found[0].isupper())
    return symbol if marked or capitals else None


def _quantity(found: re.Match[str]) -> Decimal | None:
    """A sum of money, a share of a holding or a rough figure is no quantity."""
    amount, scale = found["amount"], _SCALES.get((found["scale"] or "").strip().lower())
    if not amount or not scale or len(amount) > 12 or not _GROUPED.fullmatch(amount):
        return None
    between = found.string[found.end("scale") : found.start("coin")].lower()
    if found["roughly"] or "worth" in between or "usd" in between:
        return None
    return Decimal(amount.replace(",", "")) * scale
