// Lists the closed trades, or the shadows of refused entries.

import { badge, clipped, html, link, note } from "../lib/dom.js";
import { pagedList } from "../lib/lists.js";
import { source } from "../lib/source.js";
import { change, duration, money, spaced, when } from "../lib/words.js";

const SIDES = { buy: "long", sell: "short" };
const held = (row) => duration((Date.parse(row.closed_at) - Date.parse(row.opened_at)) / 1000);

export function tradesPanel(panel, explain) {
  const list = pagedList(panel, {
    label: "trades",
    filters: [
      ["", "Real trades"],
      ["shadow", "Shadows of refused entries"],
    ],
    columns: [
      { title: "Closed", sort: "closed_at", style: "time", cell: (row) => when(row.closed_at) },
      {
        title: "Agent",
        sort: "agent",
        style: "wide",
        cell: (row) => clipped(row.agent),
        unless: (agent) => agent,
      },
      {
        title: "Trade",
        sort: "symbol",
        cell: (row) => [
          link(`trade ${row.seq}`, null, `${SIDES[row.side]} `, clipped(row.symbol)),
          " ",
          row.shadow && badge("shadow"),
          row.estimated && badge("estimated"),
        ],
      },
      {
        title: "Exit",
        style: "wide",
        cell: (row) => html("span.detail", clipped(spaced(row.exit_reason ?? ""))),
      },
      { title: "Held", style: "number wide", cell: held },
      {
        title: "Return",
        sort: "return_pct",
        style: "number wide",
        cell: (row) => change(row.return_pct),
      },
      { title: "P&L", sort: "pnl", style: "number", cell: (row) => money(row.pnl, row.currency) },
    ],
    open: (row) => explain(row.id),
    empty: () => note("No trade has closed yet."),
  });
  const ask = source(panel, "trades", (page, { moment }) =>
    list.show(page, moment.chosen, moment.position),
  );
  return { update: (scene) => ask(scene, { agent: scene.moment.chosen, ...list.query() }) };
}
