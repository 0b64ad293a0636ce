"""The knowledge brief worked out the slow and obvious way, to hold the real one against."""

import math
from collections import Counter

from hotstove.schemas.knowledge import Knowledge
from hotstove.schemas.symbols import unwrapped
from hotstove.schemas.times import HOUR
from hotstove.sinks.qdrant.catalogue import line_of
from hotstove.sinks.qdrant.embeddings import Bm25


def relevances(texts: list[str], question: str) -> list[float]:
    model = Bm25()
    documents = [dict(zip(*vector, strict=True)) for vector in model.documents(texts)]
    holders = Counter(word for document in documents for word in document)
    rarity = {
        word: math.log(1 + (len(texts) - holders[word] + 0.5) / (holders[word] + 0.5))
        for word in model.question(question).indices
    }
    found = [sum(rarity[word] * document.get(word, 0) for word in rarity) for document in documents]
    best = max(found, default=0) or 1
    return [round(similarity / best, 3) for similarity in found]


def full_scan(
    chunks: list[Knowledge], symbol: str, chain: str, text: str, clock: int, max_chars: int
) -> list[tuple[Knowledge, float]]:
    """The brief of these chunks under the default weights."""
    live = [c for c in chunks if c.known_at <= clock <= (c.expires_at or math.inf)]
    assets = [unwrapped(asset) for asset in symbol.split("/")]
    question = f"{assets[0]} {chain} {text}"
    scored = []
    for chunk, relevance in zip(live, relevances([c.text for c in live], question), strict=True):
        score = chunk.confidence / 5 + 20 * relevance
        score += 25 * (chain.lower() in [tag.lower() for tag in chunk.tags])
        score += 18 * len({*assets} & {unwrapped(tag) for tag in chunk.tags})
        if (chunk.category or "").lower() in ("regime", "pattern"):
            score += 22 * max(0, 1 - (clock - chunk.known_at) / (6 * HOUR))
        scored.append((chunk, round(score, 6)))
    scored.sort(key=lambda s: (not s[0].pinned, -s[1], -s[0].known_at, s[0].key, s[0].source))
    brief, used = [], -1
    for chunk, score in scored:
        if used + 1 + len(line_of(chunk)) <= max_chars:
            brief.append((chunk, score))
            used += 1 + len(line_of(chunk))
    return brief
