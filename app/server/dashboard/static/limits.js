// Halts, and the room that is left under each limit, for the desk and the chosen agent.

import { badge, html, note, table } from "./dom.js";
import { number, spaced, when } from "./words.js";

/** `command(path, agent)` halts or resumes. There is none while the page shows the past. */
export function limitsView(desk, name, agent, command) {
  return html(
    "div.scopes",
    scopeView("Desk", null, desk, null, command),
    agent && scopeView(name, name, agent, desk.halt, command),
  );
}

function scopeView(title, name, { halt, limits }, deskHalt, command) {
  const action = halt ? "resume" : "halt";
  const press = { "data-key": `halt ${name}`, onclick: () => command(action, name) };
  const label = `${halt ? "Resume" : "Halt"} ${name ?? "the desk"}`;
  const rows = Object.entries(limits).map(limitRow);
  const isTripped = Object.values(limits).some(({ tripped }) => tripped);
  return html(
    "div",
    html(
      "div.bar",
      html(
        "h2",
        title,
        " ",
        halt || deskHalt
          ? badge(halt ? "halted" : "halted with the desk", "loss")
          : isTripped && badge("limit tripped", "loss"),
      ),
      command && html(halt ? "button.primary" : "button", press, label),
    ),
    halt && html("p.loss", `By ${halt.by} (${halt.reason}) `, when(halt.since)),
    rows.length
      ? table(["Limit", ">Bound", ">Used", ">Room"], rows)
      : note(name ? "No limits. `hotstove init` sets some." : "No limits on the sum of all agents."),
  );
}

function limitRow([key, { bound, used, room, tripped, until }]) {
  const unit = key.endsWith("_pct") ? "%" : key.endsWith("_s") ? " s" : "";
  const figure = (value) => (value == null ? "" : number(Number(value).toFixed(6)) + unit);
  const isFigure = bound !== true && !key.endsWith(".symbols");
  const name = spaced(key.split(".")[1].replace(/_(pct|s)$/, ""));
  return [
    html("span", { title: key }, name, !isFigure && bound !== true && `: ${bound}`),
    isFigure ? figure(bound) : "on",
    figure(used),
    tripped ? [badge("tripped", "loss"), until && ["until ", when(until)]] : figure(room),
  ];
}
