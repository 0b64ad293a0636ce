"""Assembles the knowledge brief: the pinned chunks, then the best others that fit whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...schemas import times
from ...schemas.knowledge import LESSON, ON_CHAIN, REFLECTION, REFUSAL, Knowledge
from ...schemas.policy import KnowledgePolicy
from ...schemas.symbols import UNKNOWN_QUOTE, base_of, quote_of, unwrapped
from .catalogue import Catalogue, Mask, line_of
from .ranking import Ranking, Scores


class Scored(NamedTuple):
    chunk: Knowledge
    score: float


@dataclass(frozen=True)
class Brief:
    chunks: tuple[Scored, ...] = ()

    @property
    def text(self) -> str:
        """Others wrote much of it, so quote it in a prompt."""
        return "\n".join(line_of(chunk) for chunk, _ in self.chunks)

    def to_object(self) -> dict[str, Any]:
        chunks = [
            {"source": chunk.source, "key": chunk.key, "score": score, "pinned": chunk.pinned}
            for chunk, score in self.chunks
        ]
        return {"text": self.text, "chunks": chunks}


@dataclass(frozen=True)
class Subject:
    """A brief is about a symbol, a chain and a text, each of which may be missing."""

    symbol: str | None
    chain: str | None
    text: str | None

    def assets(self) -> list[str]:
        named = (base_of(self.symbol), quote_of(self.symbol)) if self.symbol else ()
        return list(dict.fromkeys(unwrapped(name) for name in named if name != UNKNOWN_QUOTE))

    def question(self) -> str:
        """Returns the words to search for, without the quote currency that most symbols share."""
        return " ".join(filter(None, [*self.assets()[:1], self.chain, self.text]))


class Quota(NamedTuple):
    """A brief holds at most so many of these chunks."""

    chunks: Mask
    most: int


def quotas_for(
    catalogue: Catalogue, agent: str | None, clock: int, *, on_chain: bool, reflections: bool
) -> list[Quota]:
    """An agent's context tells of its own trades, so they get little room in its briefs."""
    quotas = [] if on_chain else [Quota(catalogue.having("tag", ON_CHAIN.upper()), 0)]
    if agent is not None:
        own = catalogue.having("owner", agent)
        trades, refusals, notes = (
            own & catalogue.having("category", name.upper())
            for name in (LESSON, REFUSAL, REFLECTION)
        )
        old = refusals & (catalogue.columns["known_at"] < clock - times.DAY)
        quotas += [Quota(trades, 3), Quota(refusals, 1), Quota(old, 0)]
        quotas.append(Quota(notes, 2 if reflections else 0))
    return quotas


def points_before_relevance(
    catalogue: Catalogue, subject: Subject, clock: int, policy: KnowledgePolicy
) -> Scores:
    weights, columns = policy.score, catalogue.columns
    points: Scores = weights.confidence * columns["confidence"]
    if subject.chain:
        points += weights.chain * catalogue.having("tag", subject.chain.upper())
    for asset in subject.assets():
        points += weights.asset * catalogue.having("asset", asset)
    if policy.focus == "accumulation":
        points += weights.focus * catalogue.having("category", "SCENARIO", "PATTERN")
    age = (clock - columns["known_at"]) / (weights.fresh_s * times.SECOND)
    points += (
        weights.fresh * np.clip(1 - age, 0, 1) * catalogue.having("category", "REGIME", "PATTERN")
    )
    return points


def assemble(
    catalogue: Catalogue, live: Mask, ranking: Ranking, max_chars: int, quotas: Sequence[Quota]
) -> Brief:
    """A chunk too long for the room that is left is passed over."""
    pinned, chars = catalogue.columns["pinned"], catalogue.columns["chars"].copy()
    chosen = []
    room, left = max_chars, [quota.most for quota in quotas]

    def fitting(rows: NDArray[np.intp]) -> NDArray[np.intp]:
        for quota, more in zip(quotas, left, strict=True):
            rows = rows if more else rows[~quota.chunks[rows]]
        return rows[chars[rows] <= room]

    for group in (live & pinned, live & ~pinned):
        rows = np.flatnonzero(group)
        while len(rows := fitting(rows)):
            best = ranking.best(rows)
            chosen.append(Scored(catalogue.chunks[best], float(ranking.scores[best])))
            room -= chars[best] + len("\n")
            left = [n - bool(q.chunks[best]) for q, n in zip(quotas, left, strict=True)]
            rows = rows[rows != best]
    return Brief(tuple(chosen))
