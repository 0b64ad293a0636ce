"""A clause is a claim only if it is known whom it speaks of, and that it is asserted."""

from dataclasses import dataclass
from typing import NamedTuple

from .objects import COINS, ENDS
from .words import Sentence, Word

PAST = ("past", "recalled")
_VERBS = ("buy", "sell", "cover", "enter", "open", "exit", "hold", "own", "get", "spend", "swap")
_BEFORE_VERB = ("adverb", "manner", "aside", "recent", "lately")
_IN_HEADING = (
    *("heading", "holdings", "field", "executed", "buy_side", "sell_side", "closing", "size"),
    *("number", "break", "aside", "recent", "self", "possessive", "coin", "share", "exit", "open"),
    *("ratio", "position", "entry", "currency", "adverb", "market", "cash", "buy", "sell"),
)
_IRREGULAR = {"did", "went", "made", "took", "got", "saw", "came", "woke", "lost", "won", "keeps"}
_LOOK_BACK = 8  # words


class Subject(NamedTuple):
    """`about` is None for the author. A subject that is not `stated` is carried over or implied."""

    about: str | None = None
    stated: bool = False


AUTHOR = Subject()


class Clause(NamedTuple):
    """`implied` is its subject if it states none: None after talk of somebody else."""

    start: int
    end: int
    implied: Subject | None
    is_past: bool
    is_recent: bool
    is_executed: bool  # Its sentence says that an order was filled.
    named: str | None  # who `he` or `you` is, in `he dumped it`


@dataclass
class Discourse:
    """Follows who and when a post is speaking of, from one clause to the next."""

    about: str | None  # the post's own field, which makes a bare name a mention
    is_reply: bool
    implied: Subject | None = AUTHOR
    is_past: bool = False  # It is so from the start in a post that recalls.
    named: str | None = None  # the agent that the sentence last spoke of
    is_over: bool = False  # A heading such as "Plan:" covers the lines below it.

    def clauses(self, sentence: Sentence) -> list[Clause]:
        """Lists the clauses that a sentence asserts."""
        is_past, is_question = sentence.has("past"), sentence.has("question")
        is_executed = sentence.has("executed") and not sentence.has("negation", "not_yet")
        was_past, self.is_past = self.is_past, self.is_past or is_past
        found, start = [], 0
        is_void, supposes, before = self.is_over or not is_asserted(sentence), "", self.implied
        for end in range(len(sentence) + 1):
            ending = sentence.at(end)
            if not ending.has(*ENDS):
                continue
            words = Sentence(sentence[start:end])
            is_recent = words.has("recent")
            dated = words.has("past") or ((is_past or was_past) and not is_recent)
            doubted = [n for n in range(start, end) if _supposes(sentence, n)]
            if not (is_void or supposes):
                stop = min([end, *doubted])
                timing = dated, is_recent, is_executed
                found.append(Clause(start, stop, self.implied, *timing, self.named))
            supposes = supposes or "".join(sentence[n].text.lower() for n in doubted[:1])
            is_turn = ending.is_("but", "so") and sentence.at(end + 1).has("self")
            if is_turn and supposes not in ("if", "unless"):  # `they said sell, but I bought`
                supposes = ""
            if not is_question or any(w.has("person") and not w.has("asking") for w in words):
                self._follow(words, ending)
            start = end + 1
        self._end(sentence, before, is_supposed=bool(supposes))
        return found

    def _end(self, sentence: Sentence, before: Subject | None, *, is_supposed: bool) -> None:
        self.named = None
        marks = [word.text for word in sentence if not word.has("end")]
        self.is_over = self.is_over or (marks[-1:] == [":"] and is_supposed)
        if self.implied and self.implied.about:  # A mention holds only for its own sentence.
            self.implied = None
        elif ":" in marks[:-1] and not sentence.has("person", "self"):  # and so does a label
            self.implied = before

    def _follow(self, words: Sentence, ending: Word) -> None:
        named = next((word for word in words if word.has("self", "person", "mention")), None)
        if named is not None and not named.has("self"):
            self.named = self._name(named)
        is_of_person = named is not None and not words.at(0).has(*_VERBS)
        is_label = ending.is_(":") and not _is_own_label(words)
        if ending.is_(":") and words.has("negation") and words.has("self"):  # `what I never did:`
            self.implied = None
        elif named is not None and named.has("self"):
            self.implied = AUTHOR
        elif name := next(filter(None, map(self._name, words[:_LOOK_BACK])), None):
            is_subject = ending.has("conjunction") and self._name(words[0])
            self.implied = AUTHOR if _addresses(words) else Subject(name) if is_subject else None
        elif is_label or is_of_person or _tells_of_another(words, ending):
            self.implied = None

    def _name(self, word: Word) -> str | None:
        if word.has("mention"):
            return word.value
        return self.about if self.about and word.text.casefold() == self.about.casefold() else None

    def subject_at(self, sentence: Sentence, place: int, clause: Clause) -> Subject | None:
        """Finds the subject of the verb at this place. Any word that is not known leaves none."""
        for before in range(place - 1, place - _LOOK_BACK, -1):
            word = sentence.at(before)
            if before < clause.start:
                is_own = sentence.at(place + 1).has("possessive") and not clause.start
                return clause.implied or (AUTHOR if is_own else None)
            if word.has("self"):
                return Subject(None, stated=True)
            if word.has("pronoun") and sentence[place].has("dump"):
                name = self._name(sentence.at(before - 1)) or clause.named
                return Subject(name, stated=True) if name else None
            if name := self._name(word):
                # A reply starts with the name of whom it answers.
                is_addressed = self.is_reply and not before
                is_addressed |= sentence.at(before - 1).has("calling_out", "mention", "on")
                return None if is_addressed else Subject(name, stated=True)
            if word.has("vocative") and not sentence.at(before - 1).has("aside"):
                break
            # Only an adverb can stand between `I` and a verb in the past tense.
            is_adverb = (
                word.has("word") and before == place - 1 and sentence.at(before - 1).text == "I"
            )
            if not (word.has(*_BEFORE_VERB) or (is_adverb and sentence[place].has("bare"))):
                break
        return None


def is_asserted(sentence: Sentence) -> bool:
    return not sentence.has("question", "hedge")


def recalls(sentences: list[Sentence]) -> bool:
    """Tells whether the post looks back, as with `Reminder:` or a later `That was in 2019.`"""
    return any(
        each.has("recalled") or (each.has("past") and each.has("dating")) for each in sentences
    )


def _is_own_label(words: Sentence) -> bool:
    """Tells `TWAP finished:` and `Spring cleaning:` from `Tesla update:` and `Saylor strikes:`."""
    unknown = [word for word in words if not word.has(*_IN_HEADING)]
    if not unknown or (words.has("executed") and len(unknown) == 1 and unknown[0].text.islower()):
        return True
    if words.has("person", "mention", "negation", "not_yet", "reporting", "foreign", "copula"):
        return False
    first, second = words.at(0), words.at(1)
    is_common = second.has("word") and not second.text.endswith("s") and not _is_finite(second)
    is_deed = first.text.endswith("ed") or second.has("determiner") or second.is_("myself")
    may_be_name = first.has("word", "guess", "determiner") and not (is_common or is_deed)
    return not may_be_name and all(w.text.islower() for w in words[1:] if w.has("word", "guess"))


def _addresses(words: Sentence) -> bool:
    """Tells `thanks @bob` and `@bob nice call` from `@bob woke up` and `look at @bob`."""
    if words.at(0).has("thanks"):
        return words.at(1).has("mention")
    is_remark = words.at(1).has("reply") and not any(map(_is_finite, words[2:]))
    return words.at(0).has("mention") and is_remark and not words.has("person", "reader")


def _supposes(sentence: Sentence, place: int) -> bool:
    word = sentence[place]
    return word.has("supposing") or (word.has("not_yet") and sentence.at(place + 1).text == ":")


def _tells_of_another(words: Sentence, ending: Word) -> bool:
    """Tells `Saylor did it again` from `Changed my mind` and `The chart looked good`."""
    first = words.at(0)
    if words.has(*COINS, "market") and not first.has("word", "guess"):
        return False
    if first.has("determiner") and not first.has("possessive"):
        return ending.has("and")
    is_name = first.has("word", "guess") and not first.text.lower().endswith(("ed", "ing", "ly"))
    return is_name and not _is_finite(first) and any(map(_is_finite, words[1:3]))


def _is_finite(word: Word) -> bool:
    text = word.text.lower()
    return (
        word.has("copula", "buy", "sell", "buy_side") or text in _IRREGULAR or text.endswith("ed")
    )
