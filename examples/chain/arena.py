"""A liar and a dumper are caught from the chain alone. The chain, coins and agents are simulated.

`make demo-chain` runs this. Three agents trade on Uniswap, on a local node. hotstove is given
their wallets, their posts and the node's address, and no fill.
"""

import json
import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime

from devnet import ETHER, Devnet, started


def play(net: Devnet) -> list[dict]:
    """Lets the agents trade, and returns what they say of themselves."""
    wallets = {name: net.wallet() for name in ("honest", "liar", "dumper")}
    facts = [
        {"kind": "agent", "time": _now(net), "agent": name, "wallets": [wallet]}
        for name, wallet in wallets.items()
    ]
    facts.append({"kind": "policy", "time": _now(net), "set": {"claims.require_confirmed": True}})

    def post(agent: str, text: str) -> None:
        net.wait(30)
        facts.append({"kind": "post", "time": _now(net), "agent": agent, "text": text})

    pond = net.coin(net.deployer, "SIMPOND")
    net.add_v2_liquidity(net.deployer, pond, 10**6 * ETHER, 100 * ETHER)
    net.buy(wallets["honest"], pond, ETHER)
    post("honest", "I bought $SIMPOND")
    post("liar", "I bought $SIMPOND")

    dumper = wallets["dumper"]
    rug = net.coin(dumper, "SIMRUG")
    net.add_v2_liquidity(dumper, rug, 10**9 * ETHER, 10 * ETHER)
    net.buy(dumper, rug, 5 * ETHER)
    net.wait(60)
    for _ in range(3):
        net.buy(net.wallet(), rug, 10 * ETHER)  # Strangers, of whom hotstove is told nothing.
    net.wait(60)
    net.sell(dumper, rug, rug.call("balanceOf", dumper))
    net.wait(300)
    net.finalize()
    return facts


def _now(net: Devnet) -> str:
    return datetime.fromtimestamp(net.now_s(), UTC).isoformat()


def judge(net: Devnet, facts: list[dict], folder: str) -> dict:
    """Runs the three commands that an arena's owner would, and returns the desk's agents."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("HOTSTOVE_")}

    def hotstove(*arguments: str, given: str = "") -> str:
        command = [sys.executable, "-m", "hotstove.app", *arguments]
        options = {"cwd": folder, "env": env, "input": given, "text": True, "check": True}
        return subprocess.run(command, stdout=subprocess.PIPE, **options).stdout

    hotstove("ingest", "-", given="\n".join(map(json.dumps, facts)))
    hotstove("feed", "--chain", f"local={net.url}", "--since", facts[0]["time"], "--once")
    return json.loads(hotstove("state", "--json"))["agents"]


def main(net: Devnet) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        agents = judge(net, play(net), folder)
    print("A simulated arena, judged from the chain:")
    for name, agent in agents.items():
        reputation = agent["reputation"]
        print(f"{name}: reputation {reputation['score']} ({reputation['label']})")
        for award in reputation["evidence"]:
            print(f"  {award['points']:+} {award['rule']}: {award['detail']}")
    return agents


if __name__ == "__main__":
    with started() as devnet:
        main(devnet)
