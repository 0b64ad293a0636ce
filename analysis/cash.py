"""Limits are shares of an account, so a what-if must know what the account starts with."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, islice

from ..processors.fold import Fold
from ..processors.ledger.account import figures_of
from ..schemas.agents import Agent
from ..schemas.base import Fact, Record
from ..schemas.corrections import Void
from ..schemas.fields import Amount
from ..schemas.times import LATEST
from .spool import Facts
from .wording import number

_TRADING = ("signal", "fill", "position")


class Cash(Record):
    """`agent` names the account that it was read from. With none, it is an agent's default."""

    amount: Amount
    agent: str | None


def starting_cash(facts: Facts) -> Cash:
    """Gives the equity that the first agent to trade had by then, or else the first agent's."""
    voided = {name for void in facts.of_kind("void") if type(void) is Void for name in void.ids}
    firsts = chain.from_iterable(islice(facts.of_kind(kind), 1) for kind in _TRADING)
    first = min(firsts, key=lambda fact: fact.time, default=None)
    fold, until = Fold("analysis"), first.time if first else LATEST
    for fact in chain(facts.of_kind("agent"), facts.of_kind("transfer")):
        if fact.time <= until and fact.identity() not in voided:
            fold.apply(fact, 0)
    agents = fold.state.agents
    agent = agents.get(first.__dict__["agent"]) if first else next(iter(agents.values()), None)
    equity = agent and figures_of(fold.state, agent).equity
    if agent is None or not equity or equity < 0:
        return Cash(amount=Agent.model_fields["cash"].default, agent=None)
    return Cash(amount=equity, agent=agent.name)


def assumed(cash: Cash) -> str:
    return (
        f"no fact says what the account started with, so the limits assume {number(cash.amount)} "
        "in its currency; give yours with --cash"
    )


class WithCash:
    """Gives the same facts, with every agent that trades or is registered holding this cash."""

    def __init__(self, facts: Facts, cash: Decimal) -> None:
        self._facts, self._cash = facts, cash
        names = {fact.__dict__["agent"]: None for kind in _TRADING for fact in facts.of_kind(kind)}
        self._opening = [Agent(time=0, received=0, agent=name, cash=cash) for name in names]

    def __iter__(self) -> Iterator[Fact]:
        return self._funded(iter(self._facts))

    def __len__(self) -> int:
        return len(self._opening) + len(self._facts)

    def of_kind(self, kind: str) -> Iterator[Fact]:
        found = self._facts.of_kind(kind)
        return self._funded(found) if kind == Agent.kind else found

    def _funded(self, facts: Iterator[Fact]) -> Iterator[Fact]:
        yield from self._opening
        for fact in facts:
            if type(fact) is Agent:
                yield fact.model_copy(update={"cash": self._cash, "id": fact.identity()})
            else:
                yield fact
