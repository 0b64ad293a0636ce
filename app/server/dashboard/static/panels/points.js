// Lists the reputation points that were given or have expired.

import { awardWords } from "../dialog/lines.js";
import { reputationBadge } from "../lib/badges.js";
import { clipped, link, note } from "../lib/dom.js";
import { pagedList } from "../lib/lists.js";
import { source } from "../lib/source.js";
import { when } from "../lib/words.js";

export function pointsPanel(panel, explain) {
  // A launch is no post, so it has none to open.
  const why = ({ seq, rule, evidence: [post], ...award }) => [
    awardWords(award),
    " ",
    post && rule !== "launch_dump" && link(`points ${seq}`, () => explain(post), "post"),
  ];
  const list = pagedList(panel, {
    label: "reputation points",
    columns: [
      { title: "Time", sort: "time", style: "time", cell: (row) => when(row.time) },
      { title: "Agent", sort: "agent", cell: (row) => clipped(row.agent) },
      { title: "Points", style: "text", cell: why },
      { title: "Then", style: "wide", cell: reputationBadge },
    ],
    empty: () => note("No points yet. Lies and dumps cost some, and good calls earn some."),
  });
  const ask = source(panel, "reputation", (page) => list.show(page));
  return { update: (scene) => ask(scene, list.query()) };
}
