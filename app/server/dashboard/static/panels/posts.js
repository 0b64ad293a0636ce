// Lists what agents have claimed in public, and how the ledger judged it.

import { claimed, statusAt, statusBadge } from "../lib/claims.js";
import { badge, clipped, html, link, note } from "../lib/dom.js";
import { pagedList } from "../lib/lists.js";
import { source } from "../lib/source.js";
import { when } from "../lib/words.js";

const postCell = (post) => [
  link(`post ${post.id}`, null, html("span", claimed(post))),
  " ",
  statusBadge(post.status),
  post.self_reported ? badge("by its own report", "quiet") : null,
  html("div.detail.brief", post.text),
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
  const ask = source(panel, "posts", (page, { at, moment }) => {
    const rows = page.rows.map((row) => ({ ...row, status: statusAt(at, row.status) }));
    list.show({ ...page, rows }, null, moment.position);
  });
  return { update: (scene) => ask(scene, list.query()) };
}
