// The leaderboard, and one agent in full.

import { chart, key } from "./chart.js";
import { badge, html, list, note, part, table } from "./dom.js";
import { explain, pointsLine } from "./explanation.js";
import { rulesPart } from "./rules.js";
import { money, number, spaced, when } from "./words.js";

const STATE_TONES = {
  cooked: "loss",
  burned_out: "loss",
  tilted: "loss",
  tense: "accent",
  regretful: "accent",
  euphoric: "gain",
};
const LABEL_TONES = { Trusted: "gain", Shaky: "accent", "Known dumper": "loss" };
const SERIES_COLOURS = 4;
const LEADERBOARD_ROWS = 200;

const stateBadge = ({ state }) => badge(spaced(state), STATE_TONES[state]);
const reputationBadge = ({ reputation: { score, label } }) =>
  badge(`${score} ${label}`, LABEL_TONES[label]);
const percent = (share) => `${Math.round(100 * share)}%`;

/** Names by realized profit. Currencies are never compared, so each has its own stretch. */
function byProfit(agents) {
  const currencies = [...new Set(Object.values(agents).map((agent) => agent.scorecard.currency))];
  const stretch = (name) => currencies.indexOf(agents[name].scorecard.currency);
  const profit = (name) => Number(agents[name].realized_pnl[agents[name].scorecard.currency] ?? 0);
  return Object.keys(agents).sort((a, b) => stretch(a) - stretch(b) || profit(b) - profit(a));
}

export function leaderboardView(agents, chosen, choose) {
  const names = byProfit(agents);
  if (!names.length) return note("No agents yet. One appears with its first signal or fill.");
  const rows = names.slice(0, LEADERBOARD_ROWS).map((name) => {
    const agent = agents[name];
    const choice = {
      "data-key": name,
      "aria-pressed": name === chosen,
      onclick: () => choose(name),
    };
    return [
      html("button.link", choice, name),
      Object.entries(agent.realized_pnl).map(([currency, amount]) => money(amount, currency)),
      number(agent.outcomes),
      agent.outcomes ? percent(agent.wins / agent.outcomes) : "–",
      stateBadge(agent),
      reputationBadge(agent),
      html("span.detail", agent.mood),
    ];
  });
  return [
    table(["Agent", ">Realized P&L", ">Trades", ">Won", "State", "Reputation", "Mood"], rows),
    names.length > rows.length &&
      note(`The first ${rows.length} of ${number(names.length)} agents.`),
  ];
}

export function agentView(name, agent, history, clock, width) {
  if (!agent) return note("An agent's reputation, instincts, scars and memory appear here.");
  const { goal, streak, rank, ranked, heat } = agent.scorecard;
  const figure = (label, ...value) => html("div", html("dt", label), html("dd", value));
  const positions = Object.entries(agent.positions).map(([symbol, held]) =>
    html("div", `${number(held.quantity)} ${symbol} at ${number(held.average_price)}`),
  );
  return [
    html("h2", name, " ", agent.strategy && badge(`paper: ${agent.strategy}`)),
    goal ? note(goal) : null,
    html(
      "dl.figures",
      figure(
        "State",
        stateBadge(agent),
        history.states.map(({ why }) => why),
      ),
      figure("Time between turns", `×${agent.clock}`),
      figure("Streak", streak ? `${Math.abs(streak)} ${streak > 0 ? "won" : "lost"}` : "none"),
      figure("Rank today", `${rank} of ${ranked}`),
      figure("Heat", heat == null ? "no equity left" : percent(heat)),
      figure("Holds", positions.length ? positions : "nothing"),
    ),
    rulesPart(agent.rules),
    html(
      "div.parts",
      html(
        "div",
        part(
          "Reputation",
          reputationBadge(agent),
          list(
            agent.reputation.evidence.toReversed().map(awardLine),
            "No points count at present.",
          ),
        ),
        part("Scars", list(agent.scars.map(scarLine), "None yet.")),
      ),
      part("Instincts", instinctsView(agent.instincts, history.instincts, clock, partWidth(width))),
      part("Memory", list(agent.memory.toReversed().map(memoryLine), "Nothing remembered yet.")),
    ),
  ];
}

/** The panel less its padding, in the three columns or the one that panels.css gives it. */
const partWidth = (width) => (innerWidth > 900 ? (width - 28 - 48) / 3 : width - 28);

const evidenceLink = (id, key) =>
  html("button.link", { "data-key": key, onclick: () => explain(id) }, "evidence");

function awardLine({ rule, dated, points, detail, evidence }) {
  // A launch has no explanation of its own, but the sale that comes last in its evidence does.
  const id = rule === "launch_dump" ? evidence.at(-1) : evidence[0];
  return [
    pointsLine({ time: dated, points, detail }),
    " ",
    evidenceLink(id, `${rule} ${evidence}`),
  ];
}

function memoryLine(line) {
  const time = line.slice(0, line.indexOf(" "));
  return [when(time), line.slice(time.length)];
}

const scarLine = ({ kind, time, text, outcome, fill }) => [
  when(time),
  ` ${text} `,
  evidenceLink(outcome ?? fill, `${kind} ${outcome ?? fill}`),
];

function instinctsView(instincts, changes, clock, width) {
  const lines = Object.entries(instincts).map(([name, { score }], index) => {
    const points = changes.filter((change) => change.name === name);
    return {
      name: spaced(name),
      style: `series-${index % SERIES_COLOURS}`,
      stepped: true,
      points: [...points, { time: clock, score }].map((at) => [
        Date.parse(at.time),
        Number(at.score),
      ]),
    };
  });
  const rows = Object.values(instincts).map(({ score, band, wins, activations }, index) => [
    key(lines[index].style, lines[index].name),
    `${Number(score).toFixed(2)} ${band}`,
    `${wins} of ${activations}`,
  ]);
  const moved = lines.filter((line) => line.points.length > 1);
  return [
    moved.length
      ? chart({
          label: "Instinct scores over time",
          width,
          height: 140,
          lines: moved,
          range: [0, 1],
        })
      : note("None has moved yet. A tag such as [INSTINCT:profit_lock] in a signal activates one."),
    table(["Instinct", ">Score", ">Won"], rows),
  ];
}
