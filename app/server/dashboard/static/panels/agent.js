// Shows the chosen agent in full: its positions, state, scars, reputation, instincts and memory.

import { awardLine } from "../dialog/lines.js";
import { reputationBadge, stateBadge } from "../lib/badges.js";
import { key, timeChart } from "../lib/charts.js";
import { badge, clipped, draw, figure, html, link, list, note, part, table } from "../lib/dom.js";
import { source } from "../lib/source.js";
import { money, monies, number, percent, share, spaced, when } from "../lib/words.js";

const COLOURS = ["blue", "accent", "gain", "violet", "loss", "quiet"];
const colourOf = (index) => COLOURS[index % COLOURS.length];

function summaryView(name, agent) {
  if (!agent) return [html("h2", name), note("The desk has no such agent at this time.")];
  const { goal, streak, rank, ranked, currency, heat } = agent.scorecard;
  const realized = monies(agent.realized_pnl);
  return [
    html("h2", name, " ", agent.strategy && badge(`paper: ${agent.strategy}`)),
    goal && note(goal),
    html(
      "dl.figures",
      figure("Realized P&L", realized.length ? realized : "–"),
      figure("Trades", `${number(agent.outcomes)}, won ${number(agent.wins)}`),
      figure("Drawdown", percent(agent.account.drawdown_pct)),
      figure("Heat: exposure over equity", heat == null ? "unknown" : share(heat)),
      figure("Streak", streak ? `${Math.abs(streak)} ${streak > 0 ? "won" : "lost"}` : "none"),
      figure(`Rank today${currency ? ` in ${currency}` : ""}`, `${rank} of ${number(ranked)}`),
      figure("State", stateBadge(agent.state), html("span.detail", agent.why)),
      figure("Reputation", reputationBadge(agent.reputation)),
      figure("Pause between turns", `${agent.clock}× the usual`),
    ),
    positionsView(Object.entries(agent.positions)),
  ];
}

const positionsView = (positions) =>
  positions.length > 0 &&
  table(
    [
      { title: "Open position", cell: ([symbol]) => clipped(symbol) },
      { title: "Quantity", style: "number", cell: ([, held]) => number(held.quantity) },
      {
        title: "Average price",
        style: "number wide",
        cell: ([, held]) => number(held.average_price),
      },
      {
        title: "Mark",
        style: "number wide",
        cell: ([, { mark, mark_source: from }]) => [
          number(mark),
          from !== "tick" && html("span.note", ` by ${from}`),
        ],
      },
      {
        title: "Open P&L",
        style: "number",
        cell: ([, held]) => money(held.unrealized_pnl, held.currency),
      },
    ],
    positions,
  );

function recordView({ scars, reputation }, explain) {
  const evidence = (id, ...names) => link(names.join(" "), () => explain(id), "evidence");
  const scarLine = ({ kind, time, text, outcome, fill }) => [
    when(time),
    ` ${text} `,
    evidence(outcome ?? fill, kind, outcome ?? fill),
  ];
  // A launch has no explanation of its own, but the sale that comes last in its evidence does.
  const pointsLine = ({ rule, dated, evidence: ids, ...award }) => [
    awardLine({ time: dated, ...award }),
    " ",
    evidence(ids.at(rule === "launch_dump" ? -1 : 0), rule, ids),
  ];
  return html(
    "div.scroll",
    part("Scars: the trades it is always shown", list(scars.map(scarLine), "None yet.")),
    part(
      "Reputation points",
      list(reputation.evidence.toReversed().map(pointsLine), "No points count at present."),
    ),
  );
}

function memoryView(memory) {
  const line = (text) => [when(text.split(" ", 1)[0]), text.slice(text.indexOf(" "))];
  const lines = list(memory.toReversed().map(line), "Nothing remembered yet.");
  return html("div.scroll", { tabindex: 0 }, part("Memory", lines));
}

function instinctsView(instincts) {
  const rows = Object.entries(instincts).map(([name, each], index) => ({ name, index, ...each }));
  const columns = [
    { title: "Instinct", cell: ({ name, index }) => key(colourOf(index), spaced(name)) },
    {
      title: "Score",
      style: "number",
      cell: (row) => `${Number(row.score).toFixed(2)} ${row.band}`,
    },
    { title: "Won", style: "number wide", cell: (row) => `${row.wins} of ${row.activations}` },
    { title: "P&L", style: "number", cell: (row) => (row.activations ? monies(row.pnl) : "–") },
  ];
  return rows.some((row) => row.activations)
    ? [table(columns, rows), note("A score counts wins, whatever their size.")]
    : note("None has moved yet. A tag such as [INSTINCT:profit_lock] in a signal activates one.");
}

/** Each line runs from its starting score, at the desk's start, to the time shown. */
function instinctLines(changes, { start, moment }) {
  return Object.entries(moment.agent.instincts)
    .map(([name, instinct], index) => ({
      name: spaced(name),
      colour: colourOf(index),
      stepped: true,
      points: [
        [start, instinct.start],
        ...changes.filter((each) => each.name === name).map(({ time, score }) => [time, score]),
        [moment.time, instinct.score],
      ].sort(([a], [b]) => Date.parse(a) - Date.parse(b)),
    }))
    .filter(({ points }) => points.length > 2);
}

export function agentPanel(panel, explain) {
  const [summary, record, instincts, memory] = [
    html("div.stack"),
    html("div"),
    html("div"),
    html("div"),
  ];
  const box = html("div.chart.low");
  const learnt = part("Instincts", box, instincts);
  const parts = html("div.parts", record, learnt, memory);
  panel.append(summary, parts);
  const plot = timeChart(box);
  const history = source(learnt, "instincts", ({ changes }, scene) => {
    const lines = instinctLines(changes, scene);
    plot(lines.length ? { label: "Instinct scores over time", lines, range: [0, 1] } : null);
  });
  return {
    update(scene) {
      const { chosen, agent, time } = scene.moment;
      panel.hidden = !chosen;
      parts.hidden = !agent;
      if (chosen) draw(summary, summaryView, chosen, agent);
      if (!agent) return;
      draw(record, (held) => recordView(held, explain), {
        scars: agent.scars,
        reputation: agent.reputation,
      });
      draw(instincts, instinctsView, agent.instincts);
      draw(memory, memoryView, agent.memory);
      if (time) history(scene, { agent: chosen });
    },
  };
}
