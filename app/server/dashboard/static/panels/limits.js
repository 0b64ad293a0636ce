// Shows halts, and the room that is left under each limit, for the desk and the chosen agent.

import { choose } from "../lib/address.js";
import { suggestion } from "../lib/commands.js";
import { badge, clipped, draw, html, meter, note } from "../lib/dom.js";
import { ofDesk } from "../lib/server.js";
import { amount, duration, number, spaced, when } from "../lib/words.js";

const NEARLY_USED = 0.8;

export const limitName = (key) => spaced(key.split(".")[1].replace(/_(pct|s)$/, ""));
export const usedShare = ({ bound, used, tripped }) =>
  tripped || !Number(bound) ? 1 : used / bound;
export const usedTone = (limit) =>
  usedShare(limit) >= 1 ? "loss" : usedShare(limit) >= NEARLY_USED ? "accent" : "gain";

function spell(key, value, currency, options) {
  if (/\.max_(position|order)$/.test(key))
    return `${amount(value, currency, options)} ${currency ?? ""}`.trim();
  if (key.endsWith("_s")) return value % 60 ? `${number(value)} s` : duration(value);
  const digits = Number(value).toLocaleString("en-US", { maximumFractionDigits: 2, ...options });
  return digits + (key.endsWith("_pct") ? "%" : key.endsWith("leverage") ? "×" : "");
}

/** Room is rounded down, so that an order of the size shown fits. */
export const roomText = (key, { room, tripped }, currency) =>
  tripped ? "tripped" : `${spell(key, room, currency, { roundingMode: "trunc" })} left`;

function limitRow(key, limit, currency) {
  const { bound, used, room, tripped, until } = limit;
  const isFigure = bound !== true && !key.endsWith(".symbols");
  const set = isFigure ? spell(key, bound, currency) : bound === true ? "on" : bound;
  const left = tripped
    ? [badge("tripped", "loss"), until && ["until ", when(until)]]
    : room != null && html("b", roomText(key, limit, currency));
  return html(
    "li",
    { title: used == null ? key : `${key}: ${spell(key, used, currency)} used` },
    html("span", limitName(key)),
    html("span.left", left, html("span.note", left ? ` ${tripped ? "at" : "of"} ${set}` : set)),
    room != null && meter(usedShare(limit), usedTone(limit)),
  );
}

function scopeView({ name, halt, limits, currency }, deskHalt, command) {
  const rows = Object.entries(limits).map(([key, limit]) => limitRow(key, limit, currency));
  const isTripped = Object.values(limits).some(({ tripped }) => tripped);
  const [status, tone] = halt
    ? ["halted", "loss"]
    : deskHalt
      ? ["halted with the desk", "loss"]
      : isTripped
        ? ["limit tripped", "loss"]
        : ["trading", "gain"];
  const verb = halt ? "Resume" : "Halt";
  const press = {
    "data-key": `halt ${name}`,
    "aria-label": `${verb} ${name ?? "the desk"}`,
    onclick: () => command(verb.toLowerCase(), name),
  };
  const none = name
    ? [
        "No limits: an order of any size can pass. ",
        suggestion("Set some", "init --agent NAME --cash AMOUNT --currency ASSET"),
      ]
    : "No limits on the sum of all agents.";
  return html(
    "div.scope",
    html(
      "div.bar",
      html("h2", name ? clipped(name) : "The desk", " ", badge(status, tone)),
      command && html(halt ? "button.primary" : "button.danger", press, verb),
    ),
    halt && html("p.loss", `By ${halt.by} (${halt.reason}) `, when(halt.since)),
    rows.length ? html("ul.limits", rows) : note(none),
  );
}

export function limitsPanel(panel) {
  const [body, trouble] = [html("div"), html("p.loss", { role: "alert", hidden: "" })];
  panel.append(body, trouble);

  /** A halt goes at once. A resume is confirmed, since it lets orders out and may reset a peak. */
  async function command(desk, path, agent) {
    if (path === "resume" && !confirm(`Allow the entries of ${agent ?? "the desk"} again?`)) return;
    try {
      await ofDesk(desk, path, { body: { agent, reason: "from the dashboard" } });
      trouble.textContent = "";
    } catch (failure) {
      trouble.textContent = `The ${path} may not have taken effect. ${failure.message}`;
    }
    trouble.hidden = !trouble.textContent;
    choose({});
  }

  function view(desk, whole, own, isPast, agents) {
    const commands = !isPast && ((path, agent) => command(desk, path, agent));
    return [
      scopeView(whole, null, commands),
      own
        ? scopeView(own, whole.halt, commands)
        : agents > 1 &&
          html("div.scope", note("Choose an agent to see its limits, or to halt it.")),
    ];
  }

  return {
    update({ desk, at, moment: { halt, limits, currency, chosen, agent, agents } }) {
      const own = agent && {
        name: chosen,
        halt: agent.halt,
        limits: agent.limits,
        currency: agent.account.currency,
      };
      draw(body, view, desk, { halt, limits, currency }, own, Boolean(at), agents);
    },
  };
}
