"""A desk whose agents have wallets, and the facts that a chain's reader would send it."""

from hotstove.schemas.ids import chain_id
from support.desk import Desk
from support.restating import standing

MINT = "EKpQGSJtjMFqKZ9KQanSqYXRcF8fBopzLHYxdM65zcjm"
OTHER = "DezXAZ8z7PnrnRJjz3wXBoRgixCa6xjnB7YaB1pPB263"
PAIR = f"{MINT}/SOL"
WALLETS = {"ann": ["A" * 43, "a" * 43], "bob": ["B" * 43]}
STRANGER = "S" * 43


def signature(number):
    return f"{number:5>88}".replace("0", "o")


class Arena(Desk):
    def __init__(self, **policy):
        super().__init__(**policy)
        for name, wallets in WALLETS.items():
            self.given("agent", agent=name, cash=100, currency="SOL", wallets=wallets)

    def read(self, kind, **fields):
        return self.given(kind, id=chain_id("solana", "", "", len(self.facts)), **fields)

    def coin(self, address=MINT, ticker="WIF", chain="solana", **fields):
        return self.read("coin", chain=chain, address=address, ticker=ticker, **fields)

    def swap(self, side, quantity, price, agent="ann", symbol=PAIR, **fields):
        terms = {"side": side, "quantity": quantity, "price": price}
        fields = {"tx": signature(len(self.facts)), **fields}
        return self.read("fill", agent=agent, symbol=symbol, **terms, **fields)

    def move(self, amount, asset=MINT, agent="ann", **fields):
        return self.read("transfer", agent=agent, asset=asset, amount=amount, **fields)

    def cursor(self, chain="solana", **fields):
        return self.read("chain_cursor", chain=chain, **fields)

    def stands(self, kind):
        return [event for event in standing(self.events) if event.kind == kind]

    def awards(self):
        return [(each.agent, each.rule) for each in self.stands("reputation") if not each.expired]

    def held(self, agent="ann"):
        return {key: each["quantity"] for key, each in self.agent(agent)["positions"].items()}
