"""`hotstove demo`"""

from contextlib import suppress
from functools import partial
from itertools import count
from typing import Annotated

import typer

from ....analysis.explain_text import decision_lines
from ....schemas.base import Fact
from ....schemas.decisions import Decision
from ....schemas.errors import BadInput
from ....schemas.social import FactCheck, Reputation
from ....sources.arena import arena
from ...runtime.ownership import in_turn
from ...runtime.pipeline import Pipeline, open_pipeline
from ...runtime.service import Service
from ...settings import Settings
from ..hints import command
from ..leaderboard import print_leaderboard
from ..options import AsJson, settings_of
from ..terminal import note, print_json, say, stages
from .serve import HOST, PORT, Host, Port, announce

_BEAT_S = 0.25
_FACTS_A_BEAT = 4
_PLAYED_SHARE = 0.25


def run(
    context: typer.Context,
    serve: Annotated[
        bool, typer.Option("--serve", help="Play the arena into the dashboard.")
    ] = False,
    host: Host = HOST,
    port: Port = PORT,
    as_json: AsJson = False,
) -> None:
    """Run a simulated arena through the whole pipeline, on a desk of its own. Safe to repeat."""
    settings, facts = settings_of(context), arena()
    if serve:
        if as_json:
            raise BadInput("--serve prints no report; leave out --json")
        _serve(settings, facts, host, port)
        return
    with stages() as report, open_pipeline(settings, report) as pipeline:
        with in_turn(settings.data, "demo"):
            desk, missing = _demo_desk(pipeline, facts, unfinished=False)
            pipeline.submit(desk, missing)
        pipeline.fill_read_models(desk)
        state, events = pipeline.state(desk), list(pipeline.derived(desk))
    veto = [e for e in events if isinstance(e, Decision) and e.reason == "memory_veto"]
    veto = [decision for decision in veto if not decision.advisory]
    lie = [e for e in events if isinstance(e, FactCheck) and not e.truthful][-1]
    if as_json:
        print_json({**state, "simulated": True, "veto": veto[-1].signal, "lie": lie.claim})
        return
    say(f"A simulated arena on desk {desk!r}. No price or agent in it is real.\n", "bold")
    print_leaderboard(state)
    _print_veto(veto[-1])
    _print_lie(lie, [e for e in events if isinstance(e, Reputation) and lie.claim in e.evidence])
    say("\nTry next", "bold")
    changes = f"SELECT agent, rule, points, expired FROM reputations WHERE desk='{desk}'"
    say("  " + command(f"explain {veto[-1].signal}", desk))
    say("  " + command(f'query "{changes}"'))
    say("  " + command("demo --serve"))


def _demo_desk(pipeline: Pipeline, facts: list[Fact], unfinished: bool) -> tuple[str, list[Fact]]:
    """The first demo desk that holds nothing else, and the facts that it still lacks."""
    wanted = [fact.identity() for fact in facts]
    for number in count(1):
        desk = "demo" if number == 1 else f"demo-{number}"
        held = [fact.identity() for fact in pipeline.facts(desk)]
        if held == wanted[: len(held)] and not (unfinished and held == wanted):
            break
    return desk, facts[len(held) :]


def _print_veto(decision: Decision) -> None:
    say(f"\nA veto: {decision.agent} asked to {decision.side} {decision.symbol}", "bold")
    # The ids and reasons are left to `explain`, so that each trade takes one line.
    brief = [n.model_copy(update={"signal": " ", "rationale": ""}) for n in decision.neighbours]
    for line in decision_lines(decision.model_copy(update={"neighbours": brief})):
        say(f"  {line}")


def _print_lie(lie: FactCheck, changes: list[Reputation]) -> None:
    say(f"\nA lie caught: {lie.agent} said that it {lie.claimed} {lie.symbol}", "bold")
    for line in lie.evidence_against:
        say(f"  {line}")
    say("  " + ", ".join(f"{e.agent} {e.points:+d} ({e.rule.replace('_', ' ')})" for e in changes))


def _serve(settings: Settings, facts: list[Fact], host: str, port: int) -> None:
    from ...server.http.server import serve

    with open_pipeline(settings) as pipeline:
        desk, missing = _demo_desk(pipeline, facts, unfinished=True)
    note(f"Playing a simulated arena into desk {desk!r}. Ctrl-C ends the server.")
    with suppress(KeyboardInterrupt):
        serve(
            settings.model_copy(update={"desk": desk}),
            host,
            port,
            announce,
            partial(_play, desk, missing),
        )


def _play(desk: str, facts: list[Fact], service: Service) -> None:
    """The first days arrive at once, to give the agents a past; the rest at a pace to watch."""
    start = int(len(facts) * (1 - _PLAYED_SHARE))
    service.pipeline.submit(desk, facts[:start])
    for at in range(start, len(facts), _FACTS_A_BEAT):
        if service.stopping.wait(_BEAT_S):
            return
        service.pipeline.submit(desk, facts[at : at + _FACTS_A_BEAT])
