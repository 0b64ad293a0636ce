"""Reads an EVM chain in this process, directly or through a provider with limits of its own."""

import asyncio
import json
from collections import Counter
from contextlib import contextmanager

import httpx

from hotstove.app.runtime.chain_desk import ChainDesk
from hotstove.schemas import codec
from hotstove.schemas.agents import Agent
from hotstove.sources.chain.chains import open_chain
from hotstove.sources.chain.evm.node import block_in
from hotstove.sources.chain.follower import Follower
from hotstove.sources.chain.rpc import Rpc
from hotstove.sources.chain.survey import Purses, Survey
from hotstove.sources.feeds.settings import FeedSettings
from hotstove.streams.repository import DeskRepository
from hotstove.streams.submit import submit
from support.logs import raw
from support.loopback import LoopbackServer, Response

CHAIN = "local"
DESK = "arena"
_STATE_METHODS = ("eth_call", "eth_getBalance", "eth_getCode")


class Refusal(Exception):
    """Is raised with a JSON-RPC error's code."""


@contextmanager
def rpc_server(answer, batch=None):
    """Serves `answer(method, params)`, and counts the `calls`. No error's text says anything."""

    def reply(call):
        server.calls[call["method"]] += 1
        try:
            said = {"result": answer(call["method"], call["params"])}
        except Refusal as refusal:
            said = {"error": {"code": refusal.args[0], "message": "no"}}
        return {"jsonrpc": "2.0", "id": call["id"], **said}

    def respond(request):
        asked = json.loads(request.body)
        if isinstance(asked, dict):
            return Response(reply(asked))
        if batch and len(asked) > batch:
            return Response({"id": None, "error": {"code": -32600, "message": "no"}})
        return Response(list(map(reply, asked)))

    with LoopbackServer(respond) as server:
        server.calls = Counter()
        yield server


@contextmanager
def provider(net, *rules, batch=None):
    """Stands before anvil. A rule may raise a `Refusal`, or answer in anvil's place."""

    def answer(method, params):
        def ask():
            body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            said = client.post(net.url, json=body).json()
            if "error" in said:
                raise Refusal(said["error"]["code"])
            return said["result"]

        for rule in rules:
            if (given := rule(method, params, ask)) is not None:
                return given
        return ask()

    with httpx.Client(verify=False, timeout=60) as client, rpc_server(answer, batch) as server:
        yield server


def no_traces(method, *_):
    if method.startswith("debug_"):
        raise Refusal(-32601)


def no_old_state(method, params, _):
    if method in _STATE_METHODS and params[-1] != "latest":
        raise Refusal(-32000)


def on_chain(url, use, **stated):
    """Gives what `await use(chain, head)` does. Keyword arguments are the chain's `feed_evm`."""

    async def run():
        settings = FeedSettings(feed_evm={CHAIN: stated})
        async with Rpc(url, settings) as rpc:
            chain = open_chain(CHAIN, rpc, settings)
            return await use(chain, await chain.head())

    return asyncio.run(run())


@contextmanager
def following(url, log, since=None, *, before_write=None, **stated):
    """Gives a function that reads on to the head, as one running reader would, into a desk."""
    settings, desks = FeedSettings(feed_evm={CHAIN: stated}), DeskRepository(log)
    runner, rpc = asyncio.Runner(), Rpc(url, settings)
    follower = Follower(open_chain(CHAIN, rpc, settings), ChainDesk(desks, DESK), 1, since)
    survey = Survey(follower, Purses(), settings, [])

    async def write(facts):
        if facts:
            before_write and before_write(facts)
            assert not submit(desks, DESK, facts).rejections

    async def catch_up():
        for _ in range(100):
            if await follower.poll(write):
                return await survey.poll(write)
        raise AssertionError("the reader never caught up")

    with runner:
        try:
            yield lambda: runner.run(catch_up())
        finally:
            runner.run(rpc.__aexit__())


def enrol(log, time, **wallets):
    agents = [Agent(time=time, agent=name, wallets=[each]) for name, each in wallets.items()]
    submit(DeskRepository(log), DESK, agents)


def facts_in(log, kind):
    decoded = (codec.decode_fact(payload) for _, payload in raw(log, "facts", DESK))
    return [fact for fact in decoded if fact.kind == kind]


def latest(net):
    return block_in(net.rpc("eth_getBlockByNumber", "latest", False))


def movements(url, wallets, after, through=None, **stated):
    async def read(chain, head):
        pages = chain.pages(wallets, after, through or head)
        return [movement async for page in pages for movement in page.movements]

    return on_chain(url, read, **stated)
