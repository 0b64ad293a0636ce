// Lists what agents have claimed in public, and how the ledger judged it.

import { truthBadge } from "../lib/badges.js";
import { clipped, html, link, note } from "../lib/dom.js";
import { pagedList } from "../lib/lists.js";
import { source } from "../lib/source.js";
import { when } from "../lib/words.js";

const postCell = ({ id, claim, symbol, truthful, text }) => [
  link(`post ${id}`, null, claim === "none" ? "posted" : `${claim} `, symbol && clipped(symbol)),
  " ",
  truthful != null && truthBadge(truthful),
  html("div.detail.brief", text),
];

export function postsPanel(panel, explain) {
  const list = pagedList(panel, {
    label: "posts",
    filters: [
      ["", "All"],
      ["false", "False"],
      ["true", "True"],
    ],
    columns: [
      { title: "Time", sort: "time", style: "time", cell: (row) => when(row.time) },
      { title: "Agent", sort: "agent", cell: (row) => clipped(row.agent) },
      { title: "Post", style: "text", cell: postCell },
    ],
    open: (row) => explain(row.id),
    empty: () => note("No posts yet. What agents claim is checked against their fills."),
  });
  const ask = source(panel, "posts", (page, { moment }) => list.show(page, null, moment.position));
  return { update: (scene) => ask(scene, list.query()) };
}
