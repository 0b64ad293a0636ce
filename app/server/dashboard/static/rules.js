// The rules under audit: where each stands, and what it has saved or cost.

import { badge, html, note, part, table } from "./dom.js";
import { money, number, spaced } from "./words.js";

const STATUS_TONES = { refusing: "accent", stopped: "loss" };
const HEADINGS = ["Rule", "Status", ">Wealth", ">Against", ">Would save", ">Refused", ">Saved"];

const amounts = (sums, suffix) =>
  Object.entries(sums).map(([currency, amount]) => html("div", money(amount, currency), suffix));

const row = (standing) => [
  spaced(standing.rule),
  badge(standing.status, STATUS_TONES[standing.status]),
  `${standing.wealth.toFixed(1)} of ${number(standing.needed)}`,
  number(standing.trades),
  amounts(standing.advice_saved),
  number(standing.refused),
  [amounts(standing.saved), amounts(standing.estimated_saved, " estimated")],
];

export const rulesPart = (standings) =>
  standings?.length > 0 &&
  part(
    "Rules under audit",
    html("div.scroll", table(HEADINGS, standings.map(row))),
    note("A rule only advises until its wealth earns it the right to refuse. A minus is a cost."),
  );
