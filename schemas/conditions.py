"""A condition selects entries by their features: `weekday in (sat, sun) and tag = breakout`.

It is parsed, and never evaluated as code. The report and the fold both ask `holds`.
"""

import operator
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from math import inf, isfinite, nan
from typing import Any, NamedTuple, NoReturn

from .addresses import is_coin, without_chains
from .errors import BadInput
from .features import WEEKDAYS, EntryFeatures, Feature
from .symbols import base_of, normal_symbol

FEATURES: dict[str, Feature] = {
    name: field.metadata[0] for name, field in EntryFeatures.model_fields.items()
}
MAX_CHARS, MAX_TERMS, MAX_VALUES = 2000, 8, 50
AGE = "token_age"

Value = str | float

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPERATORS = {
    **{op: op for op in ("=", "!=", "in", "not in", *_ORDERS)},
    "==": "=",
    "is": "=",
    "<>": "!=",
    "is not": "!=",
    "≠": "!=",
    "≤": "<=",
    "≥": ">=",
}
_AND, _OR = ("and", "&&", "&"), ("or", "||", "|")
_BRACKETS = {"(": ")", "[": "]"}
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SYNONYMS = {"buy": "long", "sell": "short", **dict(zip(_DAYS, WEEKDAYS, strict=True))}
_RANGES = {"hour": (0, 24), "confidence": (0, 100)}
_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_UNIT = r"(d)(?:ays?)?|(h)(?:ours?|rs?)?|(m)(?:in(?:ute)?s?)?|(s)(?:ec(?:ond)?s?)?"
_DURATION = re.compile(rf"(\d{{1,12}}(?:\.\d{{1,6}})?) ?(?:{_UNIT})", re.ASCII)
_HINDSIGHT = re.compile(
    r"(exit|hold|duration|pnl|profit|return|fee|funding|cost|closed|best_|worst_)\w*"
)
_TOKEN = re.compile(
    r"""(?P<quoted>"(?:[^"]|"")*+"|'(?:[^']|'')*+'|“[^”]*”)"""
    r"""|(?P<word>[^\s"'“=!<>≠≤≥&|,()\[\]][^\s=!<>≠≤≥&|,()\[\]]*)"""
    r"|(?P<sign>[=!<>]+|&&?|\|\|?|\S)"
)
_BARE = re.compile(r"[\w./:@+-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")


def lacks_age(features: Mapping[str, Any]) -> bool:
    """Tells whether an entry is in a coin of unknown age. A symbol that is no address has none."""
    return features.get(AGE) is None and is_coin(base_of(features.get("symbol") or ""))


class Term(NamedTuple):
    """`op` is one of = != < <= > >=, or else `in` or `not in` with a tuple as its `value`."""

    feature: str
    op: str
    value: Value | tuple[Value, ...]
    or_unknown: bool = False  # It also holds for a coin whose age is not known.

    def holds(self, features: Mapping[str, Any]) -> bool:
        """A term on an unknown value is false. Of a set, = and `in` ask for any member."""
        known = features.get(self.feature)
        if known is None:
            return self.or_unknown and lacks_age(features)
        if self.op in _ORDERS:
            return bool(_ORDERS[self.op](known, self.value))
        named = self.value if isinstance(self.value, tuple) else (self.value,)
        is_set = FEATURES[self.feature].kind == "set"
        is_named = any(member in named for member in known) if is_set else known in named
        is_named = is_named or (self.feature == "symbol" and without_chains(known) in named)
        return is_named == (self.op in ("=", "in"))

    def __str__(self) -> str:
        spelled = _with_unit if FEATURES[self.feature].is_duration else _spelled
        value = self.value
        said = f"({', '.join(map(spelled, value))})" if isinstance(value, tuple) else spelled(value)
        return f"{self.feature} {self.op} {said}" + " or unknown" * self.or_unknown


@dataclass(frozen=True, slots=True)
class Condition:
    """It holds where all its terms do. Its text parses back to itself."""

    terms: tuple[Term, ...]

    @classmethod
    def parse(cls, text: str) -> "Condition":
        """Raises BadInput, which names the place of the fault and its remedy."""
        if len(text) > MAX_CHARS:
            raise BadInput(f"a condition may have {MAX_CHARS:,} characters; shorten it")
        return cls(_Parser(text).terms())

    def holds(self, features: Mapping[str, Any]) -> bool:
        return all(term.holds(features) for term in self.terms)

    def turns_on_age(self, features: Mapping[str, Any]) -> bool:
        """Tells whether only a coin's unknown age stands between it and a sure answer."""
        is_asked = lacks_age(features) and any(term.feature == AGE for term in self.terms)
        return is_asked and all(term.feature == AGE or term.holds(features) for term in self.terms)

    def __str__(self) -> str:
        return " and ".join(map(str, self.terms))


def _spelled(value: Value) -> str:
    if not isinstance(value, str):
        return repr(float(value)).removesuffix(".0")
    if _BARE.fullmatch(value) and value.lower() not in (*_AND, *_OR, "not", "in"):
        return value
    return '"' + value.replace('"', '""') + '"'


def _with_unit(value: Value) -> str:
    seconds = float(value)
    unit = next((unit for unit, size in _UNITS.items() if seconds and not seconds % size), "s")
    return f"{seconds / _UNITS[unit]:f}".rstrip("0").rstrip(".") + unit


class _Token(NamedTuple):
    kind: str | None  # None is the end
    text: str
    start: int

    @property
    def key(self) -> str:
        return self.text.lower()

    @property
    def is_value(self) -> bool:
        return self.kind in ("word", "quoted") and self.key not in (*_AND, *_OR)

    @property
    def unquoted(self) -> str:
        quote = self.text[0]
        return self.text[1:-1].replace(quote * 2, quote) if self.kind == "quoted" else self.text


def _why_no_feature(token: _Token) -> str:
    if token.kind != "word":
        return "a term starts with a feature, as in `hour >= 22`"
    if _HINDSIGHT.fullmatch(token.key):
        return "that is not known at entry, so no rule can test it"
    close = get_close_matches(token.key[:40], FEATURES, n=1)
    return "that is no feature" + "".join(f" (did you mean {each}?)" for each in close)


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        found = [_Token(each.lastgroup, each[0], each.start()) for each in _TOKEN.finditer(text)]
        self._left = [_Token(None, "", len(text)), *reversed(found)]

    @property
    def _next(self) -> _Token:
        return self._left[-1]

    def _take(self, *keys: str) -> bool:
        return self._next.key in keys and bool(self._left.pop())

    def _fail(self, message: str, token: _Token | None = None) -> NoReturn:
        token = token or self._next
        place = f"character {token.start + 1} ({token.text[:40]!r})" if token.kind else "the end"
        raise BadInput(f"at {place} of the condition: {message}")

    def terms(self) -> tuple[Term, ...]:
        if control := _CONTROL.search(self._text):
            self._fail("remove this control character", _Token("sign", control[0], control.start()))
        terms = [self._term()]
        while self._take(*_AND):
            if len(terms) == MAX_TERMS:
                self._fail(f"it may have {MAX_TERMS} terms; leave some out")
            terms.append(self._term())
        if self._next.key in _OR:
            self._fail("there is no `or`; list values, as in `hour in (23, 0)`, or add a rule")
        if self._next.kind:
            self._fail("join terms with `and`, list values with `in (a, b)`, and quote odd names")
        return tuple(terms)

    def _term(self) -> Term:
        term = self._comparison()
        if self._next.key not in _OR or self._left[-2].key != "unknown":
            return term
        if term.feature != AGE:
            self._fail(f"only {AGE} takes `or unknown`; leave it out")
        del self._left[-2:]
        return term._replace(or_unknown=True)

    def _comparison(self) -> Term:
        name = self._feature()
        op = self._operator(name)
        if op not in ("in", "not in"):
            return Term(name, op, self._value(name))
        closing = _BRACKETS.get(self._next.text)
        self._take(*_BRACKETS)
        values = [self._value(name)]
        while self._take(","):
            if len(values) == MAX_VALUES:
                self._fail(f"a list may have {MAX_VALUES} values; leave some out")
            values.append(self._value(name))
        if closing and not self._take(closing):
            self._fail(f"put a comma between values, and end the list with {closing}")
        return Term(name, op, tuple(dict.fromkeys(values)))

    def _feature(self) -> str:
        name = "tag" if self._next.key == "tags" else self._next.key
        if name not in FEATURES:
            self._fail(f"{_why_no_feature(self._next)}; the features are {', '.join(FEATURES)}")
        self._left.pop()
        return name

    def _operator(self, name: str) -> str:
        token, is_number = self._next, FEATURES[name].kind == "number"
        words = [token.key, self._left[-2].key] if token.kind else []
        if " ".join(words) not in _OPERATORS:
            del words[1:]
        op = _OPERATORS.get(" ".join(words))
        if op is None or (op in _ORDERS and not is_number):
            self._fail(f"follow {name} with =, !=, {'<, <=, >, >=, ' * is_number}in or not in")
        del self._left[-len(words) :]
        return op

    def _value(self, name: str) -> Value:
        token, feature = self._next, FEATURES[name]
        if token.text in ("'", '"', "“"):
            self._fail("this quote is never closed; close it")
        if not (token.is_value and token.unquoted):
            self._fail(f"give a value for {name}; several go in a list, as in `{name} in (a, b)`")
        text = self._left.pop().unquoted
        if feature.is_duration:
            return self._duration(name, token)
        if feature.kind == "number":
            return self._number(name, token)
        if feature.words:
            word = _SYNONYMS.get(text.lower(), text.lower())
            if word not in feature.words:
                self._fail(f"{name} is one of {', '.join(feature.words)}", token)
            return word
        while token.kind == self._next.kind == "word" and self._is_more_of_a_name():
            last = self._left.pop()
            text = self._text[token.start : last.start + len(last.text)]
        return normal_symbol(text) if name == "symbol" else text

    def _is_more_of_a_name(self) -> bool:
        """A name needs no quotes for its spaces, but must not swallow a term that lacks `and`."""
        return self._next.is_value and self._next.key not in (*FEATURES, "not", "in", "is")

    def _duration(self, name: str, token: _Token) -> float:
        text = token.unquoted.lower()
        if re.fullmatch(_UNIT, self._next.key):
            text += self._left.pop().key
        found = _DURATION.fullmatch(text)
        if found is None:
            self._fail(f"{name} takes a time with its unit, such as 90s, 10m, 2h or 7d", token)
        return round(float(found[1]) * _UNITS[found[found.lastindex or 0]], 6)

    def _number(self, name: str, token: _Token) -> float:
        low, high = _RANGES.get(name, (-inf, inf))
        number = nan
        with suppress(ValueError):
            number = float(token.unquoted)
        if not (isfinite(number) and low <= number <= high):
            within = f" from {low} to {high}" if name in _RANGES else ""
            self._fail(f"{name} takes a plain number{within}", token)
        return number
