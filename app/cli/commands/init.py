"""`hotstove init`"""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any, cast

import typer

from ....processors.core.policies import policy_of
from ....schemas.agents import Agent
from ....schemas.amounts import plain
from ....schemas.clock import now
from ....schemas.errors import BadInput
from ....schemas.jsonl import to_fact
from ....schemas.presets import STARTING_RULES, starting_limits
from ....schemas.symbols import normal_asset
from ....schemas.times import to_iso
from ...runtime.pipeline import open_pipeline
from ...runtime.setting_up import set_up
from ...server.tokens import Tokens, named_caller
from ..hints import command
from ..options import AsJson, settings_of
from ..terminal import print_json, print_table, say, warn

_WORDS = {
    "limits.max_order": "One order is cut to {value} {currency}",
    "limits.max_position": "One symbol may hold {value} {currency}",
    "limits.max_exposure_pct": "All positions may come to {value}% of equity",
    "limits.max_leverage": "An order with leverage over {value} is refused",
    "limits.max_open_trades": "{value} trades may be open",
    "limits.risk_per_trade_pct": "A stated stop may risk {value}% of equity",
    "limits.daily_loss_pct": "Losing {value}% ends entries for the UTC day",
    "limits.drawdown_pct": "A fall of {value}% from the peak halts the bot",
    "limits.entries_per_hour": "{value} entries may be made in an hour",
    "limits.cooldown_losses": "{value} losses in a row pause entries",
    "limits.cooldown_s": "That pause lasts {value} s",
    "veto.rule": "The veto follows the rule `{value}`",
    "veto.stale_bars": "It abstains on a market {value} bars old",
    "states.cooked_account_pct": "A loss of {value}% of equity counts as cooked",
}
_AUDITED = "The veto advises until it earns the right to refuse"


def run(
    context: typer.Context,
    agent: Annotated[str, typer.Option(metavar="NAME", help="Your bot's name.")],
    cash: Annotated[str, typer.Option(metavar="AMOUNT", help="What its account starts with.")],
    currency: Annotated[str, typer.Option(metavar="ASSET", help="Such as USDT or USD.")],
    as_json: AsJson = False,
) -> None:
    """Set the desk up for a bot, with limits and the audited veto, and print its token.

    Run again, it changes nothing and prints another token.
    """
    settings = settings_of(context)
    desk, caller = settings.desk, named_caller("agent", agent, settings.desk)
    said = {"agent": agent, "cash": cash, "currency": currency}
    stated = cast(Agent, to_fact({"kind": Agent.kind, "time": to_iso(0), **said}))
    if not stated.cash:
        raise BadInput(
            "--cash is 0, which leaves no room under any limit; give the account's value"
        )
    with open_pipeline(settings) as pipeline:
        changed = set_up(pipeline, desk, stated)
        with pipeline.desks.get(desk) as view:
            policy, is_alone = policy_of(view.state, agent).flat(), len(view.state.agents) == 1
    token, grant = Tokens(settings).issue(caller.model_copy(update={"prices": is_alone}), now())
    keys = {key: policy[key] for key in starting_limits(stated.cash) | STARTING_RULES}
    account = {"cash": plain(stated.cash), "currency": normal_asset(currency)}
    if not is_alone:
        warn(
            "the desk has other agents, so this token cannot send prices; use `hotstove feed` or "
            "`hotstove token issue --feed NAME`, or give the bot its own --desk"
        )
    if as_json:
        issued = {"token": token, "token_id": grant.id, "prices": is_alone}
        about = {"desk": desk, "agent": agent, **account, "changed": changed}
        print_json({**about, "policy": keys, **issued})
        return
    is_set_up = "is set up" if changed else "was set up already"
    say(f"{agent} {is_set_up} on desk {desk}, with {stated.cash:,f} {account['currency']}.\n")
    print_table(["Rule", "Policy key"], _in_words(keys, account["currency"]))
    change = "policy " + ("" if is_alone else "--agent NAME ") + "--set KEY=VALUE"
    say(f"\nExits always pass. To change a rule: {command(change)}")
    say(
        f"Send ticks, or open losses go unseen and the veto is blind. A symbol that is not quoted "
        f"in {account['currency']} needs ticks of its rate. With a stop_loss, give a price too."
    )
    say(f"\nThe bot's token{', which may send its prices too' * is_alone}. It is shown only once:")
    say(f"  HOTSTOVE_TOKEN={token}")
    say(f"Next: {command('serve')}")


def _in_words(keys: dict[str, Any], currency: str) -> Iterator[tuple[str, str]]:
    for key, value in keys.items():
        if value is not None:
            words = _AUDITED if value == "audited" else _WORDS[key]
            shown = value if key == "veto.rule" else f"{Decimal(str(value)).normalize():,f}"
            yield words.format(value=shown, currency=currency), key
