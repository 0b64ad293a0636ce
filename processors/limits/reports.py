"""An agent's own word moves its account. Where that gains it room, a notice says so."""

from ...schemas.accounts import Income
from ...schemas.rejections import Notice
from ...schemas.trading import Fill, Funding, Position
from ..core.policies import policy_of
from ..core.state import DeskState
from ..core.step import FoldStep
from ..core.wording import money
from ..ledger.valuation import Valuation
from .scopes import is_limited

Report = Position | Funding | Income


def unconfirmed(state: DeskState, fact: Fill | Report) -> str | None:
    """Says why the fact is turned down, if it is the agent's word and that does not count."""
    if fact.self_reported and policy_of(state, fact.agent).limits.confirmed_only:
        return (
            f"limits.confirmed_only is set, so {fact.agent}'s own word moves no money; "
            "send this with a feed's or the owner's token"
        )
    return None


def before_booking(step: FoldStep, fact: Report) -> None:
    agent = step.agent(fact.agent)
    if fact.self_reported and is_limited(step.state, agent):
        value = Valuation(step.state, agent)
        agent.limits.before_report = value.equity, value.exposure


def after_booking(step: FoldStep, fact: Report) -> None:
    agent = step.agent(fact.agent)
    if agent.limits.before_report is None:
        return
    (equity, exposure), agent.limits.before_report = agent.limits.before_report, None
    value, gains = Valuation(step.state, agent), []
    if equity is None or value.equity is None:
        gains.append("changed an equity that is not known")
    elif value.equity > equity:
        gains.append(f"raised its equity from {money(equity)} to {money(value.equity)}")
    if exposure is not None and value.exposure is not None and value.exposure < exposure:
        gains.append(f"lowered its exposure from {money(exposure)} to {money(value.exposure)}")
    if gains:
        message = (
            f"{agent.name}'s own {fact.kind} {step.cause} {' and '.join(gains)}, which gives it "
            "room under its limits; if it is untrue, void it"
        )
        step.emit(
            Notice(code="self_reported", agent=agent.name, symbol=fact.symbol, message=message)
        )
