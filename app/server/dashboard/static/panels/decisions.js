// Lists the decisions. One that an override has replaced is struck out.

import { decisionBadge } from "../lib/badges.js";
import { clipped, html, link, note } from "../lib/dom.js";
import { pagedList } from "../lib/lists.js";
import { source } from "../lib/source.js";
import { number, when } from "../lib/words.js";

function decisionCell(row) {
  // The badge already says what the summary's first words say, unless it is superseded.
  const why = row.superseded
    ? row.summary
    : row.summary.replace(/^(would have )?(allowed|refused)(: |$)/, "");
  return [
    decisionBadge(row),
    link(`decision ${row.seq}`, null, `${row.side} `, clipped(row.symbol)),
    html(
      "div.detail.brief",
      [row.price && `at ${number(row.price)}`, why].filter(Boolean).join(" · "),
    ),
  ];
}

export function decisionsPanel(panel, explain) {
  const list = pagedList(panel, {
    label: "decisions",
    filters: [
      ["", "All"],
      ["refused", "Refused"],
      ["allowed", "Allowed"],
      ["overridden", "Overridden"],
    ],
    columns: [
      { title: "Time", sort: "time", style: "time", cell: (row) => when(row.time) },
      {
        title: "Agent",
        sort: "agent",
        cell: (row) => clipped(row.agent),
        unless: (agent) => agent,
      },
      { title: "Decision", sort: "reason", style: "text", cell: decisionCell },
    ],
    open: (row) => explain(row.signal),
    attributes: (row) => ({ class: row.superseded ? "superseded" : null }),
    empty: () => note("No decisions yet. One appears whenever an agent asks to trade."),
  });
  const ask = source(panel, "decisions", (page, { moment }) =>
    list.show(page, moment.chosen, moment.position),
  );
  return { update: (scene) => ask(scene, { agent: scene.moment.chosen, ...list.query() }) };
}
