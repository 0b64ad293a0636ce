// Lists the agents' accounts, with those that are halted or have tripped a limit first.

import { badge, clipped, html, link, meter, note } from "../lib/dom.js";
import { pagedList } from "../lib/lists.js";
import { balance, money, percent } from "../lib/words.js";
import { limitName, roomText, usedShare, usedTone } from "./limits.js";

function tightestLimit({ limits, currency }) {
  const all = Object.entries(limits);
  const [tightest] = all
    .filter(([, limit]) => limit.room != null)
    .sort(([, a], [, b]) => usedShare(b) - usedShare(a));
  if (!tightest) return html("span.note", all.length ? "none in use" : "no limits");
  const [key, limit] = tightest;
  return html(
    "div.room",
    html("span.detail", `${limitName(key)}: `, roomText(key, limit, currency)),
    meter(usedShare(limit), usedTone(limit)),
  );
}

const status = ({ halted, limits, unpriced, unmarked }) => [
  halted && badge("halted", "loss"),
  !halted && Object.values(limits).some(({ tripped }) => tripped) && badge("tripped", "loss"),
  unpriced.length + unmarked.length > 0 &&
    html("div.detail.accent", clipped(`no price for ${[...unpriced, ...unmarked].join(", ")}`)),
];

export function accountsPanel(panel, chooseAgent) {
  const amount = (title, sort, spell, style = "") => ({
    title,
    sort,
    style: `number ${style}`,
    cell: (row) => spell(row[sort], row.currency, { bare: sort !== "equity" }),
  });
  const list = pagedList(panel, {
    label: "accounts",
    columns: [
      {
        title: "Agent",
        sort: "agent",
        cell: (row) => [link(`account ${row.agent}`, null, clipped(row.agent)), " ", status(row)],
      },
      amount("Equity", "equity", balance),
      amount("Day P&L", "day_pnl", money),
      amount("Open P&L", "unrealized_pnl", money, "wide"),
      amount("Exposure", "exposure", balance, "wide"),
      amount("Drawdown", "drawdown_pct", percent, "wide"),
      { title: "Nearest limit", sort: "room", style: "wide", cell: tightestLimit },
    ],
    open: (row) => chooseAgent(row.agent),
    attributes: (row, chosen) => ({ "aria-current": row.agent === chosen }),
    empty: () => note("No agents yet. One appears with its first signal or fill."),
  });
  return { paging: list.paging, update: ({ moment }) => list.show(moment.accounts, moment.chosen) };
}
