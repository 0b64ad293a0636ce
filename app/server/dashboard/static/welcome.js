// Tells the reader of an empty desk what it needs, in commands that reach this very desk.

import { command } from "./lib/commands.js";
import { html } from "./lib/dom.js";

const step = (title, why, ...code) =>
  html(
    "li",
    html("b", title),
    html("p.note", why),
    code.map((text) => html("pre", text)),
  );

export const welcomeView = (desk) => [
  html("h2", "Nothing has happened on this desk yet"),
  html(
    "p",
    "This page fills as facts arrive. These commands work from any terminal on the server's machine.",
  ),
  html(
    "ol",
    step(
      "Connect a bot",
      "This sets limits, and prints the bot's token.",
      command("init --agent alice --cash 10000 --currency USDT"),
      [
        "from hotstove_client import Client\n",
        `stove = Client("alice", token=TOKEN, url="${new URL(".", location.href)}", desk=${JSON.stringify(desk)})`,
        'decision = stove.check("BTC/USDT", "buy", size=500)',
      ].join("\n"),
    ),
    step(
      "Send prices: they are needed",
      "Without prices the veto is blind, open trades are not marked to the market, and no refusal can be followed up.",
      command("feed BTC/USDT"),
    ),
    step(
      "Or load a history",
      "Give the bars together with the trades, for the same reason.",
      command("ingest TRADES_FILE BARS_FILE"),
    ),
    step(
      "Or play a simulated arena",
      "It gets a desk of its own, which then appears above.",
      command("demo"),
    ),
  ),
];
