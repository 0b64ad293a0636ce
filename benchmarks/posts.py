"""Scores the post reader on files of labelled posts: python benchmarks/posts.py [--list] FILE...

A line holds `text` and `claims`. A claim has `claim` and `coin`, and may have `quantity`, `money`
(as "500 USD") and `about`. A claim is found if its kind, coin and subject were read. A reading is
wrong if the ledger that the labels describe could contradict it.
"""

import argparse
import json
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any

from hotstove.schemas.social import Claim
from hotstove.schemas.symbols import base_of
from hotstove.sources.posts import to_facts

Label = dict[str, Any]
# For each kind of label, the other kinds and directions of a claim that are then true.
IMPLIED = {
    "bought": [("holds", None), ("holds", "either")],
    "sold": [("holds", "short")],
    "holds": [("holds", "short")],
    "dumped": [("sold", None), ("sold", "either")],
}


def read(text: str) -> list[Claim]:
    facts = to_facts({"kind": "post", "time": "2024-01-01T00:00Z", "agent": "author", "text": text})
    return [fact for fact in facts if isinstance(fact, Claim) and fact.claim != "none"]


def is_about(claim: Claim, label: Label) -> bool:
    said = base_of(claim.symbol or ""), claim.about or ""
    meant = label["coin"], label.get("about") or ""
    return [name.casefold() for name in said] == [name.casefold() for name in meant]


def amount_fits(claim: Claim, label: Label) -> bool:
    if claim.quantity is None and claim.money is None:
        return True
    figure, _, currency = (label.get("money") or "").partition(" ")
    if figure and claim.money == Decimal(figure.replace(",", "")):
        return claim.currency in (None, currency)
    return label.get("quantity") is not None and claim.quantity == Decimal(str(label["quantity"]))


def follows_from(claim: Claim, label: Label) -> bool:
    """A dump is a sale, and an entry leaves a holding."""
    implied = {(label["claim"], None), (label["claim"], "either"), *IMPLIED.get(label["claim"], ())}
    is_implied = (claim.claim, claim.direction) in implied
    return is_about(claim, label) and is_implied and amount_fits(claim, label)


def score(path: Path) -> dict[str, list[str]]:
    """Lists the posts under each heading, once for each time that they count."""
    posts = defaultdict(list)
    for line in filter(str.strip, path.read_text("utf-8").split("\n")):
        post = json.loads(line)
        claims, labels = read(post["text"]), post["claims"]
        shown = [(c.claim, c.symbol, c.quantity, c.money, c.currency, c.about) for c in claims]
        entry = f"{post['text']!r}: {shown}"
        if not labels:
            posts["harmless"].append(entry)
            is_own = any(claim.is_checked and claim.about is None for claim in claims)
            if claims:
                posts["own trade" if is_own else "other claim"].append(entry)
            continue
        for label in labels:
            is_found = any(c.claim == label["claim"] and is_about(c, label) for c in claims)
            posts["found" if is_found else "missed"].append(entry)
        for claim in claims:
            if not any(follows_from(claim, label) for label in labels):
                posts["wrong"].append(f"{entry}, labelled {labels}")
    return posts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--list", action="store_true", help="show each post that was misread")
    given = parser.parse_args()
    for path in given.files:
        posts = score(path)
        harmless, found = len(posts["harmless"]), len(posts["found"])
        claims = found + len(posts["missed"])
        print(path)
        taken = len(posts["own trade"])
        print(f"  harmless posts taken for the author's trade: {taken} of {harmless}")
        print(f"  harmless posts taken for a call or another's trade: {len(posts['other claim'])}")
        print(f"  claims found: {found} of {claims} ({found / max(claims, 1):.1%})")
        print(f"  claims read with a wrong kind, coin or amount: {len(posts['wrong'])}")
        for heading in ("own trade", "other claim", "wrong", "missed") if given.list else ():
            for entry in posts[heading]:
                print(f"    {heading}: {entry}")


if __name__ == "__main__":
    main()
