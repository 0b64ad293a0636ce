"""A diagnosis says of closed trades whether they have an edge, and where and why they lose."""

from ..schemas.base import Record
from .breakdowns import Breakdown, breakdowns_of
from .costs import Costs, costs_of
from .edge import Edge, edge_of
from .excursions import Excursions, excursions_of
from .holdout import Finding, Split, findings_of
from .results import by_currency
from .runs import ClosedTrade


class Diagnosis(Record):
    """`edge` and `costs` have a row for each currency, the one with the most trades first."""

    edge: list[Edge]
    costs: list[Costs]
    breakdowns: list[Breakdown]
    excursions: list[Excursions]
    findings: list[Finding]
    split: Split


def diagnose(trades: list[ClosedTrade]) -> Diagnosis:
    """Takes the trades that were really made, in order of entry."""
    books = sorted(by_currency(trades).items(), key=lambda book: -len(book[1]))
    findings, split = findings_of(trades)
    return Diagnosis(
        edge=[edge_of(*book) for book in books],
        costs=[costs_of(*book) for book in books],
        breakdowns=breakdowns_of(trades),
        excursions=[group for book in books for group in excursions_of(*book)],
        findings=findings,
        split=split,
    )
