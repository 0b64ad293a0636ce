// Lists the live knowledge, with the time that each chunk has left on the desk's clock.

import { prose } from "../lib/commands.js";
import { badge, clipped, html, meter, note } from "../lib/dom.js";
import { pagedList } from "../lib/lists.js";
import { duration, number, spaced } from "../lib/words.js";

function timeLeft({ known_at, expires_at, clock }) {
  if (!expires_at) return "for ever";
  const [start, end, now] = [known_at, expires_at, clock].map(Date.parse);
  return html(
    "div.room",
    duration((end - now) / 1000),
    meter((end - now) / (end - start), "accent"),
  );
}

export function knowledgePanel(panel) {
  const list = pagedList(panel, {
    label: "knowledge",
    columns: [
      {
        title: "Source",
        sort: "source",
        style: "wide",
        cell: (row) => [
          badge(clipped(spaced(row.source))),
          row.pinned && badge("pinned", "accent"),
        ],
      },
      { title: "What is known", style: "text", cell: (row) => row.text },
      {
        title: "Confidence",
        sort: "confidence",
        style: "number wide",
        cell: (row) => number(row.confidence),
      },
      { title: "Time left", sort: "expires_at", style: "number", cell: timeLeft },
    ],
    empty: () => note(prose("Nothing is known. `hotstove feed` collects market knowledge.")),
  });
  return {
    paging: list.paging,
    update({ moment: { knowledge, time } }) {
      list.show({ ...knowledge, rows: knowledge.rows.map((row) => ({ ...row, clock: time })) });
    },
  };
}
